// A project: the conversation, beside the preview, the code, the changes, the history, the data, git and the output.
import * as Tabs from '@radix-ui/react-tabs'
import { useMutation } from '@tanstack/react-query'
import {
  Code2,
  Database,
  FileDiff,
  GitBranch,
  History as HistoryIcon,
  MessageSquare,
  MonitorPlay,
  SquareTerminal,
} from 'lucide-react'
import { lazy, type ReactNode, Suspense, useEffect, useState } from 'react'
import { useLocation, useSearchParams } from 'wouter'
import { imagesOf, type Message, sendMessage } from '../api/actions'
import { hasCode, type Project, type Run } from '../api/client'
import { NOTICE_MS, queries, refresh, useProject, useRuns } from '../api/queries'
import { Data } from '../data/Data'
import { Git } from '../git/Git'
import { madeVersion } from '../live/fold'
import { useRunView } from '../live/runs'
import { budgetOf } from '../money/Budget'
import { Publish } from '../site/Publish'
import { Share } from '../team/Share'
import { importedAs } from '../ui/format'
import { Page, TopBar } from '../ui/Frame'
import { useNarrow, useTitle } from '../ui/hooks'
import { useKept } from '../ui/kept'
import { useModelChoice } from '../ui/PromptBox'
import { Failure, Pending } from '../ui/States'
import { Composer } from './Composer'
import { Conversation } from './Conversation'
import type { Attachment } from './attachment'
import { DraftBar } from './DraftBar'
import { Output } from './Output'
import { Preview } from './Preview'
import { ProjectMenu } from './ProjectMenu'
import { SaveErrors } from './SaveErrors'
import { Stranded } from './Stranded'
import { attachments, edits } from './unsent'
import { type Place, type Workspace, WorkspaceContext } from './workspace'

// The editor is most of the app's weight, and many visits never open it.
const Code = lazy(async () => ({ default: (await import('./Code')).Code }))
const Changes = lazy(async () => ({ default: (await import('./Changes')).Changes }))
const History = lazy(async () => ({ default: (await import('../history/History')).History }))

const TABS = [
  ['Chat', MessageSquare],
  ['Preview', MonitorPlay],
  ['Code', Code2],
  ['Changes', FileDiff],
  ['History', HistoryIcon],
  ['Data', Database],
  ['Git', GitBranch],
  ['Output', SquareTerminal],
] as const
const HISTORY_PAGE = 10

type Tab = (typeof TABS)[number][0]

export function ProjectPage({ id }: { id: string }): ReactNode {
  const project = useProject(id)
  if (project.data && !hasCode(project.error, 'not_found')) return <Screen project={project.data} />
  return (
    <Page title="Project">
      <Pending query={project} />
      {hasCode(project.error, 'not_found') && <Stranded project={id} />}
    </Page>
  )
}

/** The project's runs, newest first. Only the newest is polled; when it changes, the rest is read again. */
function useHistory(projectId: string): { runs: Run[]; history: ReturnType<typeof useRuns> } {
  const history = useRuns({ projectId, limit: HISTORY_PAGE })
  const polled = useRuns({ projectId, limit: 1 }, NOTICE_MS)
  const newest = polled.data?.[0]
  const state = hasCode(polled.error, 'not_found')
    ? 'deleted'
    : newest && `${newest.id} ${newest.status}`
  useEffect(() => {
    if (!state) return
    void queries.invalidateQueries(
      { queryKey: ['runs', { projectId, limit: HISTORY_PAGE }] },
      { cancelRefetch: false },
    )
    void refresh('projects')
  }, [projectId, state])
  const older = (history.data ?? []).filter((run) => run.id !== newest?.id)
  return {
    runs: (newest ? [newest, ...older] : older).sort((a, b) => (a.id < b.id ? 1 : -1)),
    history,
  }
}

function Screen({ project }: { project: Project }): ReactNode {
  useTitle(project.name)
  const [, navigate] = useLocation()
  const narrow = useNarrow()
  const { runs, history } = useHistory(project.id)
  const latest = runs[0]
  const view = useRunView(latest)
  const active = latest && latest.endedAt == null && !view.ended ? latest : undefined

  const hasChosen = view.attempts.some(
    ({ step }) => step.id === 'choose' && step.state === 'succeeded',
  )
  useEffect(() => {
    if (hasChosen) void refresh('projects')
  }, [hasChosen])

  // Building the same version again moves the preview, and nothing in the project says so.
  const [rebuiltBy, setRebuiltBy] = useState('')
  if (
    latest?.kind === 'edit' &&
    latest.id !== rebuiltBy &&
    view.version !== undefined &&
    !madeVersion(view)
  )
    setRebuiltBy(latest.id)

  const readOnly = project.access === 'view'
  const backFromGithub = useSearchParams()[0].has('github')
  const [chosenTab, setChosenTab] = useState<Tab>(backFromGithub ? 'Git' : 'Chat')
  const [codeOpened, setCodeOpened] = useState(false)
  const [firstUnsaved] = useKept(edits, project.id).keys()
  const [place, setPlace] = useState<Place | undefined>(
    firstUnsaved === undefined ? undefined : { path: firstUnsaved },
  )
  const [compared, setCompared] = useState<string>()

  const offered: Partial<Record<Tab, boolean>> = {
    Chat: narrow,
    Data: project.access === 'owner',
    Git: !readOnly,
  }
  const tabs = TABS.filter(([name]) => offered[name] ?? true)
  const tab = tabs.some(([name]) => name === chosenTab) ? chosenTab : 'Preview'
  const imported = importedAs(project.template)
  const model = useModelChoice()
  const start = useMutation({
    mutationFn: (begin: () => Promise<Run>) => begin(),
    onSuccess: () => setCompared(undefined),
  })

  function show(next: Tab): void {
    setChosenTab(next)
    if (next === 'Code') setCodeOpened(true)
  }

  function begin(run: () => Promise<Run>, then?: () => void): void {
    if (narrow) show('Chat')
    // Not a callback of the mutation, which would be dropped if the user left the screen meanwhile.
    start.mutate(() => run().then((started) => (then?.(), started)))
  }

  // A builder has a model of its own in the settings, which a message's would replace.
  const terms = (): Partial<Message> => ({
    model: project.builder ? undefined : model.id,
    budgetUsd: budgetOf(project.id),
  })
  const send = (message: Message, then?: () => void): void =>
    begin(async () => sendMessage(project.id, { ...message, ...terms() }), then)
  const workspace: Workspace = {
    project,
    active,
    openFile(path, line) {
      setPlace({ path, line })
      show('Code')
    },
    showChanges(run) {
      setCompared(run)
      show('Changes')
    },
    ask: (content) => send({ content }),
    repeat: (run, { message: content = run.name, images }) =>
      begin(async () =>
        sendMessage(project.id, {
          content,
          ...terms(),
          images: await imagesOf(run.id, images.length),
        }),
      ),
    begin,
    readOnly,
    busy: active !== undefined || start.isPending,
  }

  function attach(picked: Attachment): void {
    attachments.set(project.id, picked)
    if (narrow) show('Chat')
  }

  return (
    <WorkspaceContext value={workspace}>
      <div className="project">
        <TopBar>
          <h1 className="clip">{project.name}</h1>
          {project.version != null && (
            <span className="badge wide-only">Version {project.version}</span>
          )}
          {imported && <span className="badge wide-only">{imported}</span>}
          <Publish project={project} />
          <Share kind="projects" subject={project} />
          <ProjectMenu project={project} onDeleted={() => navigate('/')} />
        </TopBar>
        <Tabs.Root asChild value={tab} onValueChange={(value) => show(value as Tab)}>
          <main className="workbench">
            <Tabs.Content
              value="Chat"
              forceMount
              className="chat"
              hidden={narrow && tab !== 'Chat'}
              tabIndex={-1}
              {...(narrow
                ? {}
                : { role: 'region', 'aria-labelledby': undefined, 'aria-label': 'Chat' })}
            >
              <Conversation runs={runs} history={history} />
              {readOnly && <Stranded project={project.id} />}
              {readOnly ? (
                <p className="composer muted small-text">
                  You can view this project, but not change it.
                  {project.owner && ` It belongs to ${project.owner}.`}
                </p>
              ) : (
                <Composer
                  active={active}
                  project={project.id}
                  builder={project.builder}
                  onSend={send}
                  sending={start.isPending}
                  model={model}
                >
                  <DraftBar project={project} latest={latest} />
                  <Failure error={start.error} />
                  {tab !== 'Code' && <SaveErrors project={project.id} />}
                </Composer>
              )}
            </Tabs.Content>
            <Tabs.List className="tabs" aria-label="Views">
              {tabs.map(([name, Icon]) => (
                <Tabs.Trigger key={name} value={name}>
                  <Icon size={15} aria-hidden /> {name}
                  {name === 'Code' && firstUnsaved !== undefined && (
                    <span className="unsaved" role="img" aria-label="not saved" />
                  )}
                </Tabs.Trigger>
              ))}
            </Tabs.List>
            {/* These two stay mounted, so the app keeps its state and the editor its place and undo history. */}
            <Tabs.Content
              value="Preview"
              forceMount
              className="panel"
              hidden={tab !== 'Preview'}
              tabIndex={-1}
            >
              <Preview
                project={project}
                build={`${project.previewVersion} ${rebuiltBy}`}
                progress={active && (view.progress ?? 'Starting')}
                waiting={view.change?.status === 'waiting'}
                onPick={attach}
              />
            </Tabs.Content>
            <Tabs.Content
              value="Code"
              forceMount
              className="panel"
              hidden={tab !== 'Code'}
              tabIndex={-1}
            >
              <Suspense fallback={<Pending />}>
                {codeOpened && (
                  <Code
                    project={project}
                    latest={latest}
                    view={view}
                    place={place}
                    onPlace={setPlace}
                  />
                )}
              </Suspense>
            </Tabs.Content>
            <Tabs.Content value="Changes" className="panel" tabIndex={-1}>
              <Suspense fallback={<Pending />}>
                <Changes runs={runs} chosen={compared} onChoose={setCompared} />
              </Suspense>
            </Tabs.Content>
            <Tabs.Content value="History" className="panel" tabIndex={-1}>
              <Suspense fallback={<Pending />}>
                <History project={project} active={active} />
              </Suspense>
            </Tabs.Content>
            <Tabs.Content value="Data" className="panel data-panel" tabIndex={-1}>
              <Data project={project.id} />
            </Tabs.Content>
            <Tabs.Content value="Git" className="panel" tabIndex={-1}>
              <Git project={project} />
            </Tabs.Content>
            <Tabs.Content value="Output" className="panel" tabIndex={-1}>
              <Output view={view} />
            </Tabs.Content>
          </main>
        </Tabs.Root>
      </div>
    </WorkspaceContext>
  )
}
