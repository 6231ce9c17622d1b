import { h, type FunctionalComponent } from 'vue'

const PATHS = {
  chat: 'M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3',
  check: 'm5 13 4 4L19 7',
  chevron: 'm9 6 6 6-6 6',
  clock: 'M12 3a9 9 0 1 0 .01 0M12 7v5l3 2',
  close: 'm6 6 12 12M18 6 6 18',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  down: 'M12 5v14m-6-6 6 6 6-6',
  image: 'M4 5h16v14H4zm0 11 5-5 7 8m-3-4 3-2 4 3m-5-7h.01',
  minus: 'M6 12h12',
  plus: 'M12 5v14M5 12h14',
  retry: 'M19 9a7.5 7.5 0 1 0 .5 4M19 4v5h-5',
  spinner: 'M12 4a8 8 0 1 0 8 8',
  stop: 'M8 8h8v8H8z',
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
