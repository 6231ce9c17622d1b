import { configFor } from '../../src/config/config.ts'

const REQUIRED = { AUTH: 'none', MODEL: 'a-model', MODEL_BASE_URL: 'https://model.test/v1' }

/** Reads every setting, as a run does. A variable of `undefined` is unset. */
export async function read(variables, options = {}) {
  const config = configFor(options, JSON.parse(JSON.stringify({ ...REQUIRED, ...variables })))
  const fixed = {
    auth: config.auth(),
    origins: config.origins(),
    limits: config.limits(),
    modelContext: config.modelContext(),
  }
  return { ...fixed, ...(await config.settingsFor(undefined)) }
}

/** The message for variables that are refused. Tests put the word "hunter" in what is secret. */
export async function complaint(variables) {
  const error = await read(variables).then(
    () => new Error('The settings were accepted.'),
    (thrown) => thrown,
  )
  if (error.code !== 'invalid_config' || /hunter/i.test(error.message)) throw error
  return error.message
}
