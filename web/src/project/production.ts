// Tells the runs that make a production build from the other runs of kind `edit`.
import type { Run } from '../api/client'

export interface Production {
  purpose: 'site' | 'download'
  version: number
}

/** By the name that the server gives it: a run that is active or has failed has no other sign. */
export function productionOf({ kind, name }: Run): Production | undefined {
  const [, site, download] =
    (kind === 'edit' &&
      /^(?:Publish version (\d+)|Build version (\d+) for download)$/.exec(name)) ||
    []
  const version = site ?? download
  return version ? { purpose: site ? 'site' : 'download', version: Number(version) } : undefined
}
