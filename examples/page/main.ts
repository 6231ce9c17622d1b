import { createApp } from 'vue'
import App from './App.vue'
import { loadAssessments, loadConfig } from './backend.ts'
import './page.css'

const [config, initial] = await Promise.all([loadConfig(), loadAssessments()])
createApp(App, { config, initial }).mount('#app')
