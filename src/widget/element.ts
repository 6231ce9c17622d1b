export class BackchannelChat extends HTMLElement {}

customElements.define('backchannel-chat', BackchannelChat)
