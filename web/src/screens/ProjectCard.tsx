// One project in the list.
import { AppWindow } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import type { Project } from '../api/client'
import { ProjectMenu } from '../project/ProjectMenu'
import { ago, importedAs } from '../ui/format'

export function ProjectCard({ project }: { project: Project }): ReactNode {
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
        <span className="muted small-text">
          {project.access === 'owner'
            ? `${project.version ? `Version ${project.version}` : 'Not built yet'} · ${importedAs(project.template) ? 'imported' : 'started'} ${ago(project.createdAt)}`
            : `${project.owner} · you can ${project.access}`}
        </span>
      </Link>
      <ProjectMenu project={project} />
    </li>
  )
}
