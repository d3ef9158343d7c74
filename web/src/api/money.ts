// What the screens read of credits and spending, and the decision on a quote.
import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { api, byId, must, type Schemas } from './client'
import { refresh } from './queries'

export type UsageRow = Schemas['Page_UsageRow']['items'][number]

export interface Usage {
  days: number
  all: boolean
  /** A time in the last day. */
  until: number
  rows: UsageRow[]
}

export function useCredits(): UseQueryResult<Schemas['Credits']> {
  return useQuery({ queryKey: ['credits'], queryFn: () => must(api.GET('/api/v1/credits')) })
}

/** The answer carries its span, so that the old rows are never drawn against a new one. */
export function useUsage(days: number, all: boolean): UseQueryResult<Usage> {
  return useQuery({
    queryKey: ['usage', days, all],
    async queryFn() {
      const query = { days, all, until: Date.now() }
      return { ...query, rows: (await must(api.GET('/api/v1/usage', { params: { query } }))).items }
    },
    placeholderData: keepPreviousData,
  })
}

/** It is read again whenever `stamp` changes. */
export function useReceipt(run: string, stamp: string): UseQueryResult<Schemas['Receipt']> {
  return useQuery({
    queryKey: ['receipts', run, stamp],
    queryFn: () => must(api.GET('/api/v1/runs/{id}/receipt', byId(run))),
    placeholderData: keepPreviousData,
    gcTime: 0,
  })
}

export async function decide(
  run: string,
  quoteId: string,
  decision: 'approve' | 'decline',
): Promise<void> {
  await must(api.POST(`/api/v1/runs/{id}/${decision}`, { ...byId(run), body: { quoteId } }))
  await refresh('runs')
}
