const EDITING_KEY = /^([acvxyz]|Arrow\w+|Home|End|Backspace|Delete|Enter)$/i

/**
 * Keeps what is typed in the chat from the page's shortcuts, which cannot see that the focus is in
 * a field inside a shadow root. Escape, Tab and such commands as Ctrl+K still reach the page.
 */
function keepTyping(event: KeyboardEvent) {
  const { key, ctrlKey, metaKey, altKey, target } = event
  // Windows reports AltGr, which types "@" or "€", as Ctrl and Alt.
  const isCommand = (metaKey || (ctrlKey && !altKey)) && !EDITING_KEY.test(key)
  const isInField = (target as Element).matches('input, textarea, select')
  if (isInField && !isCommand && key !== 'Escape' && key !== 'Tab') event.stopPropagation()
}

/** Listeners for the widget's root. */
export const keyListeners = { keydown: keepTyping, keypress: keepTyping, keyup: keepTyping }
