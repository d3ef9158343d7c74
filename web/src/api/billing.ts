// Requests for credits, usage, receipts and quotes.
import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { invalidate } from './cache'
import { api, byId, type Schemas, unwrap } from './client'

export type UsageRow = Schemas['Page_UsageRow']['items'][number]

/** The usage of a period, with the parameters that it was fetched for. */
export interface Usage {
  days: number
  all: boolean
  /** A time within the period's last day. */
  until: number
  rows: UsageRow[]
}

/** Queries the user's balance, monthly spending and budget limits. */
export function useCredits(): UseQueryResult<Schemas['Credits']> {
  return useQuery({ queryKey: ['credits'], queryFn: () => unwrap(api.GET('/api/v1/credits')) })
}

/** Queries usage. The result carries its period, so old rows are never drawn against a new one. */
export function useUsage(days: number, all: boolean): UseQueryResult<Usage> {
  return useQuery({
    queryKey: ['usage', days, all],
    async queryFn() {
      const query = { days, all, until: Date.now() }
      return {
        ...query,
        rows: (await unwrap(api.GET('/api/v1/usage', { params: { query } }))).items,
      }
    },
    placeholderData: keepPreviousData,
  })
}

/** Queries a run's receipt, and again whenever `revision` changes. */
export function useReceipt(run: string, revision: string): UseQueryResult<Schemas['Receipt']> {
  return useQuery({
    queryKey: ['receipts', run, revision],
    queryFn: () => unwrap(api.GET('/api/v1/runs/{id}/receipt', byId(run))),
    placeholderData: keepPreviousData,
    gcTime: 0,
  })
}

/** Approves or declines the quote that a run waits for. */
export async function decideQuote(
  run: string,
  quoteId: string,
  decision: 'approve' | 'decline',
): Promise<void> {
  await unwrap(api.POST(`/api/v1/runs/{id}/${decision}`, { ...byId(run), body: { quoteId } }))
  await invalidate('runs')
}
