import { createSSRApp, h } from 'vue'

/** An application that renders on a server, and then in the browser. */
export function createShop({ ChatWidget, useChatService }, options) {
  const orderCard = ({ call }) =>
    call.name === 'order' ? [h('output', `Order ${call.args?.n} is ${call.state}`)] : []
  return createSSRApp({
    setup() {
      useChatService().initialize(options)
      const { messages } = useChatService()
      return () => [
        h('h1', `${messages.value.length} messages`),
        h(ChatWidget, null, { tool: orderCard }),
      ]
    },
  })
}
