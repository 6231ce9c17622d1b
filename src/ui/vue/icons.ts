import { h, type FunctionalComponent } from 'vue'

const PATHS = {
  chat: 'M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3',
  check: 'm5 13 4 4L19 7',
  chevron: 'm9 6 6 6-6 6',
  clip: 'm20 11-8 8a5 5 0 0 1-7-7l8-8a3.5 3.5 0 0 1 5 5l-8 8a1.5 1.5 0 0 1-2-2l7-7',
  clock: 'M12 3a9 9 0 1 0 .01 0M12 7v5l3 2',
  close: 'm6 6 12 12M18 6 6 18',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  down: 'M12 5v14m-6-6 6 6 6-6',
  expand: 'M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6',
  file: 'M14 3H6v18h12V7zm0 0v4h4',
  link: 'M10 14a4 4 0 0 0 6 0l3-3a4 4 0 0 0-6-6l-1 1m2 4a4 4 0 0 0-6 0l-3 3a4 4 0 0 0 6 6l1-1',
  minus: 'M6 12h12',
  pencil: 'm4 20 1-4L16 5l3 3L8 19z',
  plus: 'M12 5v14M5 12h14',
  retry: 'M19 9a7.5 7.5 0 1 0 .5 4M19 4v5h-5',
  spinner: 'M12 4a8 8 0 1 0 8 8',
  stop: 'M8 8h8v8H8z',
  thumbDown: 'M17 14V4h3v10zm0 0-4 7c-2 0-3-1-3-3l1-3H6c-1 0-2-1-2-2l2-8c0-1 1-1 2-1h9',
  thumbUp: 'M7 10v10H4V10zm0 0 4-7c2 0 3 1 3 3l-1 3h5c1 0 2 1 2 2l-2 8c0 1-1 1-2 1H7',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  up: 'M12 19V5m-6 6 6-6 6 6',
}

export type IconName = keyof typeof PATHS

export const Icon: FunctionalComponent<{ name: IconName }> = ({ name }) =>
  h(
    'svg',
    { class: `bc-icon bc-icon-${name}`, viewBox: '0 0 24 24', 'aria-hidden': true },
    h('path', { d: PATHS[name] }),
  )
Icon.props = ['name']
