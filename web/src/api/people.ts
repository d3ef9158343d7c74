// Requests for whom a project and its app are shared with: collaborators, people and guests.
import {
  keepPreviousData,
  type UseInfiniteQueryResult,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query'
import { invalidate, usePagedQuery } from './cache'
import { api, byId, hasErrorCode, type Schemas, unwrap } from './client'

export type Person = Schemas['Person']
export type Collaborator = Schemas['Collaborator']

/** What comes before a group's name, where an email address could stand too. */
export const GROUP_PREFIX = 'group:'

/** Returns the name in `group:NAME`, or undefined for anything else. */
export function groupName(who: string): string | undefined {
  return who.startsWith(GROUP_PREFIX) ? who.slice(GROUP_PREFIX.length).trim() : undefined
}

function byWho(id: string, who: string): { params: { path: { id: string; who: string } } } {
  return { params: { path: { id, who } } }
}

/** Queries the first groups whose names contain `q`. */
export function useGroupSuggestions(q: string): UseQueryResult<Schemas['Group'][]> {
  return useQuery({
    queryKey: ['group-suggestions', q],
    queryFn: async () =>
      (await unwrap(api.GET('/api/v1/groups', { params: { query: { q } } }))).items,
    placeholderData: keepPreviousData,
  })
}

export function useCollaborators(id: string): UseQueryResult<Collaborator[]> {
  return useQuery({
    queryKey: ['collaborators', id],
    queryFn: async () =>
      (await unwrap(api.GET('/api/v1/projects/{id}/collaborators', byId(id)))).items,
  })
}

/** Shares a project with a member or a group, or changes what they may do. */
export async function setCollaborator(
  id: string,
  who: string,
  access: Collaborator['access'],
): Promise<void> {
  const request = { ...byWho(id, who), body: { access } }
  await unwrap(api.PUT('/api/v1/projects/{id}/collaborators/{who}', request))
  await invalidate('collaborators')
}

export async function removeCollaborator(id: string, who: string): Promise<void> {
  await unwrap(api.DELETE('/api/v1/projects/{id}/collaborators/{who}', byWho(id, who)))
  // The preview's address may have changed too.
  await invalidate('collaborators', 'projects')
}

function fetchPeople(
  id: string,
  q: string,
  cursor?: string,
): Promise<{ items: Person[]; next?: string | null }> {
  const params = { path: { id }, query: { q, cursor } }
  return unwrap(api.GET('/api/v1/projects/{id}/people', { params }))
}

/** Queries those of an app's people whose address or name contains `q`. */
export function usePeople(id: string, q: string): UseInfiniteQueryResult<Person[]> {
  return usePagedQuery(['people', id, q], (cursor) => fetchPeople(id, q, cursor))
}

/** Replaces someone's roles. The result has a link if that invited them. */
export async function setRoles(id: string, who: string, roles: string[]): Promise<Person> {
  const request = { ...byWho(id, who), body: { roles } }
  const person = await unwrap(api.PUT('/api/v1/projects/{id}/people/{who}', request))
  await invalidate('people', 'projects')
  return person
}

/** Adds someone to an app's people. If they are there already, they keep their other roles. */
export async function addPerson(id: string, who: string, roles: string[]): Promise<Person> {
  const group = groupName(who)
  const listedAs = group === undefined ? who.toLowerCase() : GROUP_PREFIX + group
  const { items } = await fetchPeople(id, listedAs)
  const held = items.find((person) => person.who === listedAs)?.roles ?? []

  return setRoles(id, who, [...new Set([...held, ...roles])])
}

export async function removePerson(id: string, who: string): Promise<void> {
  await unwrap(api.DELETE('/api/v1/projects/{id}/people/{who}', byWho(id, who)))
  await invalidate('people', 'projects')
}

/** Creates a link at which a guest sets their password. */
export function createGuestLink(id: string, who: string): Promise<Person> {
  return unwrap(api.POST('/api/v1/projects/{id}/people/{who}/link', byWho(id, who)))
}

/** Queries what the app at a page's address shows to its guests, which is null if it has none. */
export function useAppSignIn(app: string): UseQueryResult<Schemas['AppSignIn'] | null> {
  return useQuery({
    queryKey: ['app-sign-in', app],
    async queryFn() {
      try {
        return await unwrap(api.GET('/api/v1/guests/app', { params: { query: { app } } }))
      } catch (error) {
        if (hasErrorCode(error, 'not_found')) return null
        throw error
      }
    },
    // The form must not change while someone fetches their password from another window.
    staleTime: Infinity,
  })
}
