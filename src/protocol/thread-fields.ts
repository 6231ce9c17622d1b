// The service refuses more than this, so the widget lets no more be typed.

export const MAX_TITLE_CHARS = 200
export const MAX_COMMENT_CHARS = 4000
