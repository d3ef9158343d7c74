// What an administrator reads and changes of the server's models.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { api, byId, must, type Schemas } from './client'
import { queries, refresh } from './queries'

export type ModelDetails = Schemas['ModelDetails']
export type ModelChange = Schemas['ModelChange']

/** Reads a model's settings. They are under the list's key, so that they are read again whenever it is. */
export function useModelDetails(id: string, enabled: boolean): UseQueryResult<ModelDetails> {
  return useQuery({
    queryKey: ['models', id],
    queryFn: () => must(api.GET('/api/v1/models/{id}', byId(id))),
    enabled,
  })
}

export async function changeModel(id: string, body: ModelChange): Promise<void> {
  await must(api.PATCH('/api/v1/models/{id}', { ...byId(id), body }))
  await refresh('models', 'keys')
}

/** Members' own keys for the model are forgotten only if the administrator was told that there are some. */
export async function removeModel({ id, memberKeys }: ModelDetails): Promise<void> {
  await must(
    api.DELETE('/api/v1/models/{id}', {
      params: { path: { id }, query: { forgetKeys: memberKeys > 0 } },
    }),
  )

  // The removed model's own settings must not be asked for again.
  await queries.invalidateQueries({
    queryKey: ['models'],
    predicate: ({ queryKey }) => queryKey[1] !== id,
  })
  await refresh('keys')
}
