import type { ChatError } from '../client/errors.ts'

/** Every word that the widget shows. `{name}` is filled in. */
export const defaultStrings = {
  title: 'Assistant',
  greeting: 'How can I help?',
  placeholder: 'Write a message…',
  message: 'Message',
  messages: 'Messages',
  you: 'You',
  send: 'Send',
  stop: 'Stop',
  retry: 'Try again',
  open: 'Open chat',
  close: 'Close chat',
  newChat: 'New chat',
  latest: 'Jump to latest',
  copy: 'Copy',
  copied: 'Copied',
  attach: 'Attach image',
  image: 'Image',
  download: 'Download file',
  removeImage: 'Remove image',
  badImage: 'That image could not be read.',
  reasoning: 'Reasoning',
  loading: 'Loading…',
  running: 'Working…',
  reconnecting: 'Reconnecting…',
  paused: 'Waiting for you',

  pastChats: 'Past chats',
  noChats: 'No past chats yet.',
  untitled: 'Untitled chat',
  moreChats: 'Show more',
  deleteChat: 'Delete {name}',
  confirmDelete: 'Delete',

  input: 'Input',
  result: 'Result',
  queued: 'Answered',
  done: 'Done',
  failed: 'Failed',
  declined: 'Declined',
  stopped: 'Stopped',
  notRun: 'Not run',
  approval: 'Allow this action?',
  approve: 'Approve',
  decline: 'Decline',
  submit: 'Submit',
  chooseMore: 'Choose at least {name}.',
  chooseFewer: 'Choose at most {name}.',

  serverDown: 'Tools from {name} are unavailable right now.',
  historyTrimmed: 'This chat is long, so the assistant no longer sees its oldest messages.',
  errorOffline: 'Can’t reach the assistant. Check your connection.',
  errorCut: 'The answer was cut off.',
  errorSignIn: 'Your sign-in has expired. Sign in again.',
  errorRefused: 'You don’t have access to this chat.',
  errorRateLimited: 'Too many requests. Wait a moment.',
  errorTooLarge: 'That is too much to send. Shorten it, or start a new chat.',
  errorBusy: 'This chat was still answering in another window.',
  errorChanged:
    'The page has changed since this was asked. Go back to where you were, or send a new message.',
  errorExpired: 'That request has expired, or was already answered.',
  errorSteps: 'The assistant stopped after too many steps.',
  errorModel: 'The assistant could not answer.',
  errorOther: 'Something went wrong.',
}

export type ChatStrings = typeof defaultStrings

/** By error code, then by HTTP status. */
const ERRORS: [RegExp, keyof ChatStrings][] = [
  [/offline/, 'errorOffline'],
  [/stream_cut|model_length|output_too_large|run_interrupted/, 'errorCut'],
  [/401/, 'errorSignIn'],
  [/403/, 'errorRefused'],
  [/rate_limited|429/, 'errorRateLimited'],
  [/too_many_messages|413/, 'errorTooLarge'],
  [/thread_busy/, 'errorBusy'],
  [/metadata_changed/, 'errorChanged'],
  [/unknown_interrupt|interrupt_expired/, 'errorExpired'],
  [/step_limit/, 'errorSteps'],
  [/^model_/, 'errorModel'],
]

/** An error in plain words. One that has none of its own keeps its message, for the developer. */
export function explainError({ code, status, message }: ChatError, strings: ChatStrings) {
  const key = ERRORS.find(([pattern]) => pattern.test(`${code} ${status}`))?.[1]
  return { summary: strings[key ?? 'errorOther'], detail: key ? undefined : message }
}

export function fill(template: string, name: string | number): string {
  return template.replace('{name}', () => String(name))
}
