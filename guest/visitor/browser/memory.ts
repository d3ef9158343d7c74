// Watches the browser's memory.
//
// The sandbox's limit alone would let two kinds of page pass. One is refused further memory just
// below the limit, and goes on with empty canvases. The other is still on its way to the limit
// when it has otherwise settled.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

/** The share of the sandbox's limit that the browser may use. Allocations fail just above it. */
const ALLOWED_SHARE = 2 / 3
/** A page that stays below both of these is not watched, and so loses no time. */
const SUSPECT_MB = 100
const SUSPECT_BLOB_BYTES = 4e6
/** A page is watched while it grows by this much in each step. */
const GROWTH_MB = 8
const STEP_MS = 400
/** A page that grows in all of these steps is taken never to stop. */
const MAX_STEPS = 50

const MEMORY_FIELD = /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm

/** Sums what the sandbox's other processes hold, counted as the server counts it. */
export function browserMegabytes(): number {
  let kibibytes = 0
  for (const name of fs.readdirSync('/proc')) {
    if (!/^\d+$/.test(name) || Number(name) === process.pid) continue
    for (const [, amount] of readStatus(name).matchAll(MEMORY_FIELD)) kibibytes += Number(amount)
  }
  return kibibytes / 1024
}

/**
 * Returns whether the open page uses too much memory, or soon will. The browser held `beforeMb`
 * without it.
 */
export async function exhaustsMemory(
  beforeMb: number,
  blobBytes: number,
  limitMb: number,
): Promise<boolean> {
  const allowedMb = limitMb * ALLOWED_SHARE
  let usedMb = browserMegabytes()
  let isGrowing = usedMb - beforeMb > SUSPECT_MB || blobBytes > SUSPECT_BLOB_BYTES

  for (let step = 0; isGrowing && usedMb <= allowedMb && step < MAX_STEPS; step++) {
    const earlierMb = usedMb
    await sleep(STEP_MS)
    usedMb = browserMegabytes()

    // Collecting garbage can hide a step's growth.
    if (usedMb - earlierMb < GROWTH_MB) {
      await sleep(STEP_MS)
      usedMb = browserMegabytes()
    }
    isGrowing = usedMb - earlierMb >= GROWTH_MB
  }
  return isGrowing || usedMb > allowedMb
}

function readStatus(pid: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/status`, 'utf8')
  } catch {
    // The process has just ended.
    return ''
  }
}
