// Start an app, import one, or find one.
import { useMutation } from '@tanstack/react-query'
import { Play } from 'lucide-react'
import { type ReactNode, useId, useRef, useState } from 'react'
import { Link, useLocation } from 'wouter'
import { playExample, startProject } from '../api/actions'
import type { Project } from '../api/client'
import { useModels, useProjects, useSession } from '../api/queries'
import { budgetOf } from '../money/Budget'
import { BUILT_IN, BuilderSelect } from '../project/Builder'
import { budgets, forgetSent, pictures, prompts } from '../project/unsent'
import { Import } from '../transfer/Import'
import { SearchBox } from '../ui/controls'
import { Page } from '../ui/Frame'
import { useSettled } from '../ui/hooks'

import { PromptBox, useModelChoice } from '../ui/PromptBox'
import { Empty, Failure, More, Pending } from '../ui/States'
import { ModelForm } from './ModelForm'
import { ProjectCard } from './ProjectCard'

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

export function Home(): ReactNode {
  const models = useModels()
  return (
    <Page title="Projects">
      <section className="hero">
        {models.data ? (
          models.data.length > 0 ? (
            <NewApp />
          ) : (
            <FirstRun />
          )
        ) : (
          <Pending query={models} />
        )}
        {models.data && <Import />}
      </section>
      {models.data && <Projects shared={false} />}
      {models.data && <Projects shared />}
    </Page>
  )
}

function useOpen(): (project: Project) => void {
  const [, navigate] = useLocation()
  return (project) => navigate(`/projects/${project.id}`)
}

function NewApp(): ReactNode {
  const [template, setTemplate] = useState('')
  const [builder, setBuilder] = useState(BUILT_IN)
  const outside = builder !== BUILT_IN
  const input = useRef<HTMLTextAreaElement>(null)
  const model = useModelChoice()
  const start = useMutation({
    async mutationFn() {
      const content = prompts.get('')
      const images = pictures.get('')
      const project = await startProject(
        { content, images, model: outside ? undefined : model.id, budgetUsd: budgetOf('') },
        { template: template || undefined, builder: outside ? builder : undefined },
      )
      budgets.set(project.id, budgets.get(''))
      budgets.forget('')
      forgetSent('', content, images)
      return project
    },
    onSuccess: useOpen(),
  })

  /** An idea takes the place of another, but goes after the user's own words. */
  function suggest(idea: string): void {
    const typed = Object.values(IDEAS)
      .reduce((text, other) => text.replace(other, ''), prompts.get(''))
      .trimEnd()
    prompts.set('', typed === '' ? idea : `${typed}\n\n${idea}`)
    input.current?.focus()
  }

  return (
    <>
      <h1>What do you want to build?</h1>
      <PromptBox
        label="Describe your app"
        placeholder="Describe your app…"
        input={input}
        keptAs=""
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
        {!outside && model.select}
      </PromptBox>
      <Failure error={start.error} retry={() => start.mutate()} />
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
  const example = useMutation({ mutationFn: playExample, onSuccess: useOpen() })
  return (
    <>
      <h1>Connect a model</h1>
      <p className="muted">
        {admin
          ? 'appkiln builds with your own key or your own server. A key is stored encrypted.'
          : 'Add a provider key of your own, or ask an administrator to add a model for everyone.'}
      </p>
      {admin ? (
        <ModelForm />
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
      <Failure error={example.error} />
    </>
  )
}

function Projects({ shared }: { shared: boolean }): ReactNode {
  const [search, setSearch] = useState('')
  const query = useSettled(search.trim())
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
      {!projects.data && <Pending query={projects} />}
      {projects.data?.length === 0 && query && (
        <Empty title={`No project is named like “${query}”.`} />
      )}
      <ul className="projects">
        {projects.data?.map((project) => (
          <ProjectCard key={project.id} project={project} />
        ))}
      </ul>
      <More query={projects} label="Show more projects" />
    </section>
  )
}
