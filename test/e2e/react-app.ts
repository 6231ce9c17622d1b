import {
  createContext,
  createElement as h,
  StrictMode,
  useContext,
  useEffect,
  useState,
} from 'react'

const Currency = createContext('')

/** An application that renders on a server, and then in the browser. */
export function createShop({ ChatWidget, useChatService }, url) {
  function OrderCard({ call }) {
    const [clicks, setClicks] = useState(0)
    const text = `Order ${call.args?.n} in ${useContext(Currency)} is ${call.state}, ${clicks} clicks`
    return h('button', { onClick: () => setClicks(clicks + 1) }, text)
  }

  function Assistant({ id }) {
    const { initialize, messages } = useChatService()
    useEffect(() => {
      const execute = () => (window.ran = [...(window.ran ?? []), id])
      const tools = [{ name: 'highlight', description: '', execute }]
      initialize({ url, scope: id, metadata: { mcp__id: id }, tools })
    }, [initialize, id])
    const renderTool = (call) => call.name === 'order' && h(OrderCard, { call })
    return [
      h('h1', { key: 'count' }, `${messages.length} messages`),
      h(ChatWidget, { key: 'chat', renderTool, strings: { greeting: `About ${id}?` } }),
    ]
  }

  function Shop() {
    const [id, setId] = useState(7)
    useEffect(() => void (window.showRecord = setId), [])
    return h(Currency, { value: 'EUR' }, id && h(Assistant, { key: id, id }))
  }

  return h(StrictMode, null, h(Shop))
}
