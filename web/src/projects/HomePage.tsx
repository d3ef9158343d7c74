// The home screen, where an app is started, imported, found or opened.
import { useMutation } from '@tanstack/react-query'
import { AppWindow, Play } from 'lucide-react'
import { type ReactNode, useId, useRef, useState } from 'react'
import { Link, useLocation } from 'wouter'
import type { Project } from '../api/client'
import { useModels } from '../api/models'
import { playExample, startProject, useProjects } from '../api/projects'
import { useSession } from '../api/session'
import { readBudget } from '../billing/BudgetField'
import { formatAgo, importLabel } from '../lib/format'
import { useDebounced } from '../lib/hooks'
import { AddModelForm } from '../models/AddModelForm'
import { SearchBox } from '../ui/controls'
import { Page } from '../ui/Layout'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../ui/States'
import { AppDirectory, useApps } from './AppDirectory'
import { ProjectMenu } from './ProjectMenu'
import { BuilderSelect, BUILT_IN } from './prompt/BuilderSelect'
import { messageFiles } from './prompt/files'
import { useModelChoice } from './prompt/ModelChoice'
import { PromptBox } from './prompt/PromptBox'
import { ImportButton } from './transfer/ImportButton'
import { budgets, clearSent, NEW_PROJECT, promptFiles, prompts } from './unsent'

const IDEAS = {
  'Kanban board':
    'A kanban board with three columns, cards that I can drag between them, labels and due dates.',
  'Expense tracker':
    'An expense tracker with categories, a monthly budget, and a chart of where the money went.',
  'Landing page':
    'A landing page for a small coffee roastery, with its story, three featured coffees and opening hours.',
  Flashcards:
    'A flashcard app with decks, a flip animation, and a review mode that repeats the cards I got wrong.',
}

/**
 * Shows the prompt box, or the first-run setup if there is no model, and then the projects and the
 * published apps. Someone who has no project sees the apps first.
 */
export function HomePage(): ReactNode {
  const models = useModels()
  const projects = useProjects('', false)
  const apps = useApps('')

  // The order depends on both lists, and nothing should move under the pointer.
  if (!projects.isFetched || !apps.isFetched) {
    return (
      <Page title="Projects">
        <Loading />
      </Page>
    )
  }

  const appsComeFirst = projects.data?.length === 0 && Boolean(apps.data?.length)

  return (
    <Page title="Projects">
      {appsComeFirst && <AppDirectory />}
      <section className="hero">
        {!models.data && <Loading query={models} />}
        {models.data && (models.data.length > 0 ? <NewApp /> : <FirstRun />)}
        {models.data && <ImportButton />}
      </section>
      {models.data && <ProjectList shared={false} />}
      {models.data && <ProjectList shared />}
      {!appsComeFirst && models.isFetched && <AppDirectory />}
    </Page>
  )
}

function useOpenProject(): (project: Project) => void {
  const [, navigate] = useLocation()
  return (project) => navigate(`/projects/${project.id}`)
}

function NewApp(): ReactNode {
  const [template, setTemplate] = useState('')
  const [builder, setBuilder] = useState(BUILT_IN)
  const usesBuilder = builder !== BUILT_IN
  const input = useRef<HTMLTextAreaElement>(null)
  const model = useModelChoice()
  const start = useMutation({
    async mutationFn() {
      const content = prompts.get(NEW_PROJECT)
      const files = promptFiles.get(NEW_PROJECT)
      const project = await startProject(
        {
          content,
          ...messageFiles(files),
          model: usesBuilder ? undefined : model.id,
          effort: usesBuilder ? undefined : model.effort,
          budgetUsd: readBudget(NEW_PROJECT),
        },
        { template: template || undefined, builder: usesBuilder ? builder : undefined },
      )

      budgets.set(project.id, budgets.get(NEW_PROJECT))
      budgets.clear(NEW_PROJECT)
      clearSent(NEW_PROJECT, content, files)
      return project
    },
    onSuccess: useOpenProject(),
  })

  /** An idea takes the place of another, but goes after the user's own words. */
  function suggest(idea: string): void {
    const typed = Object.values(IDEAS)
      .reduce((text, other) => text.replace(other, ''), prompts.get(NEW_PROJECT))
      .trimEnd()
    prompts.set(NEW_PROJECT, typed === '' ? idea : `${typed}\n\n${idea}`)
    input.current?.focus()
  }

  return (
    <>
      <h1>What do you want to build?</h1>
      <PromptBox
        label="Describe your app"
        placeholder="Describe your app…"
        input={input}
        storeKey={NEW_PROJECT}
        model={model.id}
        onSend={() => start.mutate()}
        sending={start.isPending}
      >
        <select
          className="quiet"
          aria-label="Template"
          value={template}
          onChange={(event) => setTemplate(event.target.value)}
        >
          <option value="">Any template</option>
          <option value="vite-react">React app</option>
          <option value="nextjs">Next.js site</option>
          <option value="vanilla">Plain HTML</option>
        </select>
        <BuilderSelect value={builder} onChange={setBuilder} />
        {!usesBuilder && model.select}
      </PromptBox>
      <ErrorNotice error={start.error} retry={() => start.mutate()} />
      <div className="ideas" role="group" aria-label="Ideas">
        {Object.entries(IDEAS).map(([name, idea]) => (
          <button key={name} type="button" className="chip" onClick={() => suggest(idea)}>
            {name}
          </button>
        ))}
      </div>
    </>
  )
}

function FirstRun(): ReactNode {
  const admin = useSession().data?.user?.admin
  const example = useMutation({ mutationFn: playExample, onSuccess: useOpenProject() })

  return (
    <>
      <h1>Connect a model</h1>
      <p className="muted">
        {admin
          ? 'appkiln builds with your own key or your own server. A key is stored encrypted.'
          : 'Add a provider key of your own, or ask an administrator to add a model for everyone.'}
      </p>
      {admin ? (
        <AddModelForm />
      ) : (
        <Link href="/account" className="button primary">
          Add a key of your own
        </Link>
      )}
      <button
        type="button"
        className="button"
        disabled={example.isPending}
        onClick={() => example.mutate()}
      >
        <Play size={15} aria-hidden /> Play a scripted example instead
      </button>
      <ErrorNotice error={example.error} />
    </>
  )
}

function ProjectList({ shared }: { shared: boolean }): ReactNode {
  const [search, setSearch] = useState('')
  const query = useDebounced(search.trim())
  const projects = useProjects(query, shared)
  const heading = useId()

  // Most people have nothing shared with them, so that heading waits for the answer.
  if (shared && projects.isPending) return null
  if (projects.data?.length === 0 && !search && !query && !projects.isPlaceholderData) return null

  return (
    <section className="stack" aria-labelledby={heading}>
      <div className="section-head">
        <h2 id={heading}>{shared ? 'Shared with you' : 'Recent projects'}</h2>
        <SearchBox
          label={shared ? 'Search shared projects' : 'Search projects'}
          value={search}
          onChange={setSearch}
        />
      </div>
      {!projects.data && <Loading query={projects} />}
      {projects.data?.length === 0 && query && (
        <EmptyState title={`No project is named like “${query}”.`} />
      )}
      <ul className="projects">
        {projects.data?.map((project) => (
          <ProjectCard key={project.id} project={project} />
        ))}
      </ul>
      <LoadMore query={projects} label="Show more projects" />
    </section>
  )
}

function ProjectCard({ project }: { project: Project }): ReactNode {
  return (
    <li className="project-card">
      <Link href={`/projects/${project.id}`}>
        <span className="thumbnail">
          {project.thumbnailUrl ? (
            <img src={project.thumbnailUrl} alt="" loading="lazy" />
          ) : (
            <AppWindow size={28} aria-hidden />
          )}
        </span>
        <span className="strong clip">{project.name}</span>
        <span className="muted small-text">{describeProject(project)}</span>
      </Link>
      <ProjectMenu project={project} />
    </li>
  )
}

function describeProject({ access, owner, version, template, createdAt }: Project): string {
  if (access !== 'owner') return `${owner} · you can ${access}`

  const state = version ? `Version ${version}` : 'Not built yet'
  const origin = importLabel(template) ? 'imported' : 'started'
  return `${state} · ${origin} ${formatAgo(createdAt)}`
}
