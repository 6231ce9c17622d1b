import { computed, getCurrentScope, isRef, onScopeDispose, shallowRef, toValue, unref } from 'vue'
import type { MaybeRefOrGetter, Ref } from 'vue'
import { inBrowser } from '../../client/browser.ts'
import { createClient } from '../../client/client.ts'
import type * as Client from '../../client/types.ts'
import { untracked } from './untracked.ts'

/** What `initialize()` takes. An omitted option keeps its value, except `metadata`, which is cleared. */
export interface ChatOptions extends Omit<Client.ChatOptions, 'metadata' | 'context'> {
  /** Its `mcp__` keys reach MCP servers, and never the model. It is read at each `send()` and `warm()`. */
  metadata?: MaybeRefOrGetter<object | null | undefined>
  /** What the model may know of the page, if `MODEL_CONTEXT` allows it. It is read at each `send()`. */
  context?: MaybeRefOrGetter<Client.PageContext | null | undefined>
}

type ChatState = Client.ChatSnapshot

type ReadonlyRefs<T> = { readonly [Key in keyof T]: Readonly<Ref<T[Key]>> }

/** A chat client whose state is Vue refs. To fill in the composer, assign to the fields of `draft`. */
export interface ChatService extends ReadonlyRefs<ChatState>, Client.ChatClient<ChatOptions> {}

let pageService: ChatService | undefined

/**
 * The page's one service. On a server each call gets its own, so that requests share nothing.
 *
 * @example
 * ```ts
 * const chat = useChatService()
 * watchEffect(() => chat.initialize({ scope: props.id, metadata: { mcp__ticketId: props.id } }))
 * ```
 */
export function useChatService(): ChatService {
  if (!inBrowser()) return createChatService()
  return (pageService ??= createChatService())
}

/**
 * A service of its own, for a second chat in the page. Pass it to the widget as `service`.
 *
 * @param defaultUrl The Worker's address, if `initialize()` gives none.
 */
export function createChatService(defaultUrl = ''): ChatService {
  return toService(createClient({ defaultUrl, canConnect: inBrowser }))
}

/** Binds a client to Vue, until `signal` aborts. The service is itself a client. */
export function toService(client: Client.ChatClient, signal?: AbortSignal): ChatService {
  const methods = untracked(client)
  const { getSnapshot, setDraft, initialize, onToolResult } = methods
  const snapshot = shallowRef(getSnapshot())
  const unsubscribe = client.subscribe(() => (snapshot.value = client.getSnapshot()))
  signal?.addEventListener('abort', unsubscribe)
  const refs = Object.fromEntries(
    Object.keys(snapshot.value).map((key) => [
      key,
      computed(() => snapshot.value[key as keyof ChatState]),
    ]),
  ) as unknown as ReadonlyRefs<ChatState>

  /** Each chat has its own, so that what is assigned late cannot land in another's composer. */
  function writableDraft(chatKey: string): Client.Draft {
    const field = <Key extends keyof Client.Draft>(key: Key) => ({
      enumerable: true,
      get: () => refs.draft.value[key],
      set: (value: Client.Draft[Key]) =>
        getSnapshot().chatKey === chatKey && setDraft({ [key]: value }),
    })
    return Object.defineProperties({} as Client.Draft, {
      text: field('text'),
      images: field('images'),
    })
  }

  return {
    ...methods,
    ...refs,
    draft: computed(() => writableDraft(refs.chatKey.value)),
    initialize(given) {
      // Copied out here, so that a calling effect does follow a reactive object of options.
      const { metadata, context, ...rest } = { ...given }
      initialize({
        ...rest,
        metadata: () => withoutRefs(toValue(metadata)),
        ...(given && 'context' in given && { context: () => withoutRefs(toValue(context)) }),
      })
    },
    onToolResult(listener) {
      const stopListening = onToolResult(listener)
      if (getCurrentScope()) onScopeDispose(stopListening)
      return stopListening
    },
  }
}

/** A ref among the values would otherwise be sent as its inner workings. */
function withoutRefs<Values extends object>(values: Values | null | undefined) {
  const entries = Object.entries(values ?? {})
  if (!entries.some(([, value]) => isRef(value))) return values
  return Object.fromEntries(entries.map(([key, value]) => [key, unref(value)])) as Values
}
