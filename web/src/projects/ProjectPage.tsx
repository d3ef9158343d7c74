// A project's screen: the conversation, beside tabs for the preview, the code and the rest.
import * as Tabs from '@radix-ui/react-tabs'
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
import { invalidate } from '../api/cache'
import { hasErrorCode, type Project, type Run } from '../api/client'
import { useProject } from '../api/projects'
import { importLabel } from '../lib/format'
import { useIsNarrow, useTitle } from '../lib/hooks'
import { useStoreValue } from '../lib/store'
import { useRunView } from '../live/runs'
import type { RunView } from '../live/view'
import { AccessButton } from '../people/AccessButton'
import { PublishButton, PublishDialog } from '../sites/Publish'
import { ShareButton } from '../team/ShareButton'
import { Page, TopBar } from '../ui/Layout'
import { ErrorNotice, Loading } from '../ui/States'
import { Composer } from './chat/Composer'
import { Conversation } from './chat/Conversation'
import { DraftBar } from './chat/DraftBar'
import { useProjectRuns } from './chat/useProjectRuns'
import { useRunStarter } from './chat/useRunStarter'
import { OutputPanel } from './code/OutputPanel'
import { SaveErrors } from './code/SaveErrors'
import { GitPanel } from './git/GitPanel'
import type { Attachment } from './preview/attachment'
import { PreviewPanel } from './preview/PreviewPanel'
import { ProjectMenu } from './ProjectMenu'
import { attachments, unsavedEdits } from './unsent'
import { UnsentWork } from './UnsentWork'
import { type CodeLocation, type Workspace, WorkspaceContext } from './workspace'

// These load on demand: the editor is most of the app's size, and many visits never open it.
const LazyCodePanel = lazy(async () => ({ default: (await import('./code/CodePanel')).CodePanel }))
const LazyChangesPanel = lazy(async () => ({
  default: (await import('./code/ChangesPanel')).ChangesPanel,
}))
const LazyDataPanel = lazy(async () => ({ default: (await import('../data/DataPanel')).DataPanel }))
const LazyHistoryPanel = lazy(async () => ({
  default: (await import('./history/HistoryPanel')).HistoryPanel,
}))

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

type Tab = (typeof TABS)[number][0]

/** Loads a project and shows its screen. If it is gone, shows what the user had typed for it. */
export function ProjectPage({ id }: { id: string }): ReactNode {
  const project = useProject(id)
  if (project.data && !hasErrorCode(project.error, 'not_found')) {
    return <ProjectScreen project={project.data} />
  }

  return (
    <Page title="Project">
      <Loading query={project} />
      {hasErrorCode(project.error, 'not_found') && <UnsentWork project={id} />}
    </Page>
  )
}

/** Refetches the project once the agent has chosen its name and template. */
function useRefreshAfterNaming(view: RunView): void {
  const isNamed = view.attempts.some(
    ({ step }) => step.id === 'choose' && step.state === 'succeeded',
  )
  useEffect(() => {
    if (isNamed) void invalidate('projects')
  }, [isNamed])
}

/** Returns a key that changes whenever the preview moves to another build. */
function usePreviewBuildKey(project: Project, latest: Run | undefined, view: RunView): string {
  // Building the same version again moves the preview, and nothing in the project says so.
  const [rebuiltBy, setRebuiltBy] = useState('')
  if (latest?.operation === 'rebuild' && latest.id !== rebuiltBy && view.version !== undefined) {
    setRebuiltBy(latest.id)
  }

  return `${project.previewVersion} ${rebuiltBy}`
}

function isOffered(tab: Tab, project: Project, narrow: boolean): boolean {
  // On a wide screen the chat stands beside the tabs.
  if (tab === 'Chat') return narrow
  if (tab === 'Data') return project.access === 'owner'
  if (tab === 'Git') return project.access !== 'view'
  return true
}

function ProjectTopBar({ project }: { project: Project }): ReactNode {
  const [, navigate] = useLocation()
  const imported = importLabel(project.template)

  return (
    <TopBar>
      <h1 className="clip">{project.name}</h1>
      {project.version != null && (
        <span className="badge wide-only">Version {project.version}</span>
      )}
      {imported && <span className="badge wide-only">{imported}</span>}
      <PublishButton project={project} />
      <AccessButton project={project} />
      <ShareButton kind="projects" subject={project} />
      <ProjectMenu project={project} onDeleted={() => navigate('/')} />
    </TopBar>
  )
}

function ReadOnlyNote({ project }: { project: Project }): ReactNode {
  return (
    <>
      <UnsentWork project={project.id} />
      <p className="composer muted small-text">
        You can view this project, but not change it.
        {project.owner && ` It belongs to ${project.owner}.`}
      </p>
    </>
  )
}

/** One tab's content. It shows a spinner while that tab's code is being loaded. */
function Panel({ children, ...props }: Tabs.TabsContentProps): ReactNode {
  return (
    <Tabs.Content className="panel" tabIndex={-1} {...props}>
      <Suspense fallback={<Loading />}>{children}</Suspense>
    </Tabs.Content>
  )
}

function TabList({
  project,
  narrow,
  hasUnsaved,
}: {
  project: Project
  narrow: boolean
  hasUnsaved: boolean
}): ReactNode {
  const tabs = TABS.filter(([name]) => isOffered(name, project, narrow))
  return (
    <Tabs.List className="tabs" aria-label="Views">
      {tabs.map(([name, Icon]) => (
        <Tabs.Trigger key={name} value={name}>
          <Icon size={15} aria-hidden /> {name}
          {name === 'Code' && hasUnsaved && (
            <span className="unsaved" role="img" aria-label="not saved" />
          )}
        </Tabs.Trigger>
      ))}
    </Tabs.List>
  )
}

function ProjectScreen({ project }: { project: Project }): ReactNode {
  useTitle(project.name)
  const narrow = useIsNarrow()
  const readOnly = project.access === 'view'

  const { runs, history } = useProjectRuns(project.id)
  const latest = runs[0]
  const view = useRunView(latest)
  const active = latest && latest.endedAt == null && !view.ended ? latest : undefined
  const previewBuild = usePreviewBuildKey(project, latest, view)
  useRefreshAfterNaming(view)

  const [search] = useSearchParams()
  const [chosenTab, setChosenTab] = useState<Tab>(search.has('github') ? 'Git' : 'Chat')
  const tab = isOffered(chosenTab, project, narrow) ? chosenTab : 'Preview'

  const [codeOpened, setCodeOpened] = useState(false)
  const [firstUnsaved] = useStoreValue(unsavedEdits, project.id).keys()
  const [place, setPlace] = useState<CodeLocation | undefined>(
    firstUnsaved === undefined ? undefined : { path: firstUnsaved },
  )
  const [comparedRun, setComparedRun] = useState<string>()
  const [versionToPublish, setVersionToPublish] = useState<number>()

  function showTab(next: Tab): void {
    setChosenTab(next)
    if (next === 'Code') setCodeOpened(true)
  }

  function revealChat(): void {
    if (narrow) showTab('Chat')
  }

  function attach(picked: Attachment): void {
    attachments.set(project.id, picked)
    revealChat()
  }

  const starter = useRunStarter(project, {
    onRequest: revealChat,
    onStarted: () => setComparedRun(undefined),
  })
  const workspace: Workspace = {
    project,
    active,
    openFile(path, line) {
      setPlace({ path, line })
      showTab('Code')
    },
    showChanges(run) {
      setComparedRun(run)
      showTab('Changes')
    },
    showPublish: setVersionToPublish,
    ask: (content) => starter.send({ content }),
    resend: starter.resend,
    startRun: starter.startRun,
    readOnly,
    busy: active !== undefined || starter.isPending,
  }

  return (
    <WorkspaceContext value={workspace}>
      <div className="project">
        <ProjectTopBar project={project} />
        {versionToPublish !== undefined && (
          <PublishDialog
            project={project}
            version={versionToPublish}
            onClose={() => setVersionToPublish(undefined)}
          />
        )}
        <Tabs.Root asChild value={tab} onValueChange={(value) => showTab(value as Tab)}>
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
              {readOnly ? (
                <ReadOnlyNote project={project} />
              ) : (
                <Composer
                  active={active}
                  project={project.id}
                  builder={project.builder}
                  onSend={starter.send}
                  sending={starter.isPending}
                  model={starter.model}
                >
                  <DraftBar project={project} latest={latest} />
                  <ErrorNotice error={starter.error} />
                  {tab !== 'Code' && <SaveErrors project={project.id} />}
                </Composer>
              )}
            </Tabs.Content>
            <TabList project={project} narrow={narrow} hasUnsaved={firstUnsaved !== undefined} />
            {/* These two stay mounted, to keep the app's state and the editor's undo history. */}
            <Panel value="Preview" forceMount hidden={tab !== 'Preview'}>
              <PreviewPanel
                project={project}
                build={previewBuild}
                progress={active && (view.progress ?? 'Starting')}
                waiting={view.statusChange?.status === 'waiting'}
                onPick={attach}
              />
            </Panel>
            <Panel value="Code" forceMount hidden={tab !== 'Code'}>
              {codeOpened && (
                <LazyCodePanel
                  project={project}
                  latest={latest}
                  view={view}
                  place={place}
                  onPlace={setPlace}
                />
              )}
            </Panel>
            <Panel value="Changes">
              <LazyChangesPanel runs={runs} chosen={comparedRun} onChoose={setComparedRun} />
            </Panel>
            <Panel value="History">
              <LazyHistoryPanel project={project} active={active} />
            </Panel>
            <Panel value="Data">
              <LazyDataPanel project={project.id} />
            </Panel>
            <Panel value="Git">
              <GitPanel project={project} />
            </Panel>
            <Panel value="Output">
              <OutputPanel view={view} />
            </Panel>
          </main>
        </Tabs.Root>
      </div>
    </WorkspaceContext>
  )
}
