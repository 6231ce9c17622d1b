/** The medians that a target may compare. One that was not measured is NaN. */
export interface Figures {
  ours: number
  bestPeer: number
  floor: number
  baseline: number
  /** Backchannel's, at a tenth of the size. */
  tenth: number
}

export interface Target {
  text: string
  /** The most that Backchannel's figure may be. */
  limit(figures: Figures): number
}

export const ofBestPeer = (numerator: number, denominator: number): Target => ({
  text: `${numerator}/${denominator} of best peer`,
  limit: ({ bestPeer }) => (bestPeer * numerator) / denominator,
})

export const overBaseline = (ms: number): Target => ({
  text: `baseline + ${ms} ms`,
  limit: ({ baseline }) => baseline + ms,
})

export const atMost = (count: number): Target => ({ text: 'fixed limit', limit: () => count })

export const timesTenth = (factor: number): Target => ({
  text: `${factor} × the tenth`,
  limit: ({ tenth }) => tenth * factor,
})

export const NEAR_FLOOR: Target = { text: 'floor + 10%', limit: ({ floor }) => floor * 1.1 }
export const NEAR_BASELINE: Target = {
  text: 'baseline + 10%',
  limit: ({ baseline }) => baseline * 1.1,
}
export const BEST_PEER: Target = { text: 'best peer', limit: ({ bestPeer }) => bestPeer }
