/** The body of `POST /seed`: the entries of an owner's list, or one day of a tenant's usage. */
export type Seed =
  | { owner: string; titles: string[] }
  | { tenant: string; day: string; users: string[] }
