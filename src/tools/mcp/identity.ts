/** How the service names itself to servers. */
export const CLIENT_INFO = { name: 'backchannel', version: '0.1.0' }

/** A Worker's `fetch` sends none, and many firewalls refuse a request without one. */
export const USER_AGENT = `${CLIENT_INFO.name}/${CLIENT_INFO.version}`
