// Requests that read and change the server's models.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { IS_SHARE_LINK } from '../lib/shareLink'
import { invalidate, queryClient } from './cache'
import { api, byId, type Schemas, unwrap } from './client'

export type ModelDetails = Schemas['ModelDetails']
export type ModelChange = Schemas['ModelChange']

/** Queries a model's settings. The key is under the list's, so both are refetched together. */
export function useModelDetails(id: string, enabled: boolean): UseQueryResult<ModelDetails> {
  return useQuery({
    queryKey: ['models', id],
    queryFn: () => unwrap(api.GET('/api/v1/models/{id}', byId(id))),
    enabled,
  })
}

export async function updateModel(id: string, body: ModelChange): Promise<void> {
  await unwrap(api.PATCH('/api/v1/models/{id}', { ...byId(id), body }))
  await invalidate('models', 'keys')
}

/**
 * Removes a model. Members' own keys for it are deleted only if the administrator was told that
 * there are some.
 */
export async function removeModel({ id, memberKeys }: ModelDetails): Promise<void> {
  await unwrap(
    api.DELETE('/api/v1/models/{id}', {
      params: { path: { id }, query: { forgetKeys: memberKeys > 0 } },
    }),
  )

  // The removed model's own settings must not be asked for again.
  await queryClient.invalidateQueries({
    queryKey: ['models'],
    predicate: ({ queryKey }) => queryKey[1] !== id,
  })

  await invalidate('keys')
}

/** Queries the models that the user can choose. */
export function useModels(): UseQueryResult<Schemas['Model'][]> {
  return useQuery({
    queryKey: ['models'],
    queryFn: async () => (await unwrap(api.GET('/api/v1/models'))).items,
    staleTime: 10_000,
    enabled: !IS_SHARE_LINK,
  })
}

/** Queries the model providers that the server knows by name. */
export function useProviders(): UseQueryResult<Schemas['Page_KnownProvider']['items']> {
  return useQuery({
    queryKey: ['providers'],
    queryFn: async () => (await unwrap(api.GET('/api/v1/providers'))).items,
    staleTime: Infinity,
  })
}
