/** False on a server, where there are no tabs to follow and no state may be shared. */
export const inBrowser = () => typeof document !== 'undefined'
