// The query cache that every screen shares, and the ways to invalidate it.
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  type UseInfiniteQueryResult,
} from '@tanstack/react-query'
import { KeyedStore } from '../lib/store'
import { ApiError, hasErrorCode } from './client'

/** How soon a screen notices a run that was started elsewhere, or a new place in the queue. */
export const POLL_INTERVAL_MS = 2000

/** What is wrong between this tab and the server, under the keys `unreachable` and `signedOut`. */
export const connectionProblems = new KeyedStore(false)

function recordFailure(error: unknown): void {
  connectionProblems.set('unreachable', hasErrorCode(error, 'unreachable'))
  if (!hasErrorCode(error, 'unauthorized')) return

  connectionProblems.set('signedOut', true)
  void invalidate('session')
}

/** The cache of everything that was fetched from the API. */
export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError: recordFailure,
    onSuccess: () => connectionProblems.clear('unreachable'),
  }),
  mutationCache: new MutationCache({ onError: recordFailure }),
  defaultOptions: {
    // A browser that calls itself offline can still reach a server on its own machine.
    queries: {
      networkMode: 'always',
      refetchOnReconnect: true,
      retry: (tries, error) => tries < 2 && error instanceof ApiError && error.status === 0,
    },
    mutations: { networkMode: 'always' },
  },
})

/** Refetches every query whose key starts with one of these names. */
export async function invalidate(...names: string[]): Promise<void> {
  await Promise.all(names.map((name) => queryClient.invalidateQueries({ queryKey: [name] })))
}

/** Queries a list route a page at a time, and joins the pages' items. */
export function usePagedQuery<T>(
  queryKey: unknown[],
  fetchPage: (cursor: string | undefined) => Promise<{ items: T[]; next?: string | null }>,
  refetchInterval?: number,
): UseInfiniteQueryResult<T[]> {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetchPage(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    select: (data) => data.pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval,
  })
}

/** Awaits a request that changes a project, and resolves once the screens show the change. */
export async function withProjectRefresh<T>(request: Promise<T>): Promise<T> {
  const result = await request
  await invalidate('projects')
  return result
}
