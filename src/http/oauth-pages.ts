import { html } from 'hono/html'
import type { AttemptOutcome } from '../tools/mcp/oauth/user-connection.ts'
import type { AppContext } from './context.ts'

// What the popup shows between the app and the issuer. `html` escapes every value.

type Html = ReturnType<typeof html>

/** Not a redirect, which the `form-action` of the app's own Content-Security-Policy could block. */
export function forwardPage(c: AppContext, server: string, url: string) {
  const content = html`<meta http-equiv="refresh" content="0; url=${url}" />
    <p><a href="${url}">Sign in to ${server}</a></p>`
  return page(c, 200, `Connect ${server}`, content)
}

export function confirmPage(c: AppContext, server: string, url: string, origin: string) {
  const content = html`<p>
      A page at <strong>${origin}</strong> wants to use your ${server} account. Go on only if you
      have just asked for this there.
    </p>
    <p><a href="${url}">Sign in to ${server}</a></p>`
  return page(c, 200, `Connect ${server}`, content)
}

export function refusedPage(c: AppContext) {
  const content = html`<p>The page that opened this window is not allowed to connect accounts.</p>`
  return page(c, 403, 'Not connected', content)
}

/** The chat learns the outcome from the service, as a sign-in page may have cut `window.opener`. */
export function outcomePage(c: AppContext, outcome: AttemptOutcome, server = '') {
  const say = (status: Status, title: string, text: string) =>
    page(c, status, title, html`<p>${text}</p>`, status === 200)
  switch (outcome) {
    case 'connected':
      return say(200, 'Connected', `${server} is connected. You can close this window.`)
    case 'denied':
      return say(200, 'Not connected', 'You did not allow access. You can close this window.')
    case 'failed':
      return say(502, 'Not connected', `Signing in to ${server} failed. Go back and try again.`)
    case 'unknown':
      return say(
        400,
        'Not connected',
        'This link has expired, has been used, or was made for another browser. Go back to the chat and connect from there.',
      )
  }
}

type Status = 200 | 400 | 403 | 502

function page(c: AppContext, status: Status, title: string, content: Html, closes = false) {
  const nonce = crypto.randomUUID()
  const document = html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width" />
      <title>${title}</title>
      <style nonce="${nonce}">
        body {
          max-width: 26rem;
          margin: 4rem auto;
          padding: 0 1.5rem;
          font: 1rem/1.5 system-ui;
        }
        :root {
          color-scheme: light dark;
        }
      </style>
      <main>
        <h1>${title}</h1>
        ${content}
      </main>
      ${
        closes &&
        html`<script nonce="${nonce}">
          window.close()
        </script>`
      }
    </html>`
  return c.html(document, status, {
    'Cache-Control': 'no-store',
    'Referrer-Policy': 'no-referrer',
    'Content-Security-Policy': `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'; frame-ancestors 'none'`,
  })
}
