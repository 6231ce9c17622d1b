import { chat } from 'docs'

export { decide, send } from 'docs'
export const isIdle = () => !chat.getIsLoading()
export const transcript = () => JSON.stringify(chat.getMessages())
export const interrupts = () => JSON.parse(JSON.stringify(chat.getInterrupts()))
export const fillIn = (values) => chat.getInterrupts()[0].resolveInterrupt(values)
export const cancel = () => chat.cancelInterrupts()
