// Watches the browser's memory.
//
// The sandbox's limit alone would let two kinds of page pass. One is refused further memory just below the limit, and
// goes on with empty canvases. The other is still on its way to the limit when it has otherwise settled.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

/** The share of the sandbox's limit that the browser may use. Allocations begin to fail a little above it. */
const ALLOWED_SHARE = 2 / 3
/** A page that has taken less memory than this, and made fewer bytes of Blobs, is not watched and so loses no time. */
const SUSPECT_MB = 100
const SUSPECT_BLOB_BYTES = 4e6
/** A page is watched while it grows by this much in each step. One that does so in all the steps will not stop. */
const GROWTH_MB = 8
const STEP_MS = 400
const MOST_STEPS = 50

/** Sums what the sandbox's other processes hold, as src/sandbox/processes.rs counts it. */
export function browserMegabytes(): number {
  let kibibytes = 0
  for (const name of fs.readdirSync('/proc')) {
    if (!/^\d+$/.test(name) || Number(name) === process.pid) continue
    for (const [, amount] of statusOf(name).matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm)) {
      kibibytes += Number(amount)
    }
  }
  return kibibytes / 1024
}

/** Whether the open page uses too much memory, or soon comes to. The browser held `before` megabytes without it. */
export async function exhaustsMemory(
  before: number,
  blobBytes: number,
  limit: number,
): Promise<boolean> {
  const allowed = limit * ALLOWED_SHARE
  let used = browserMegabytes()
  let isGrowing = used - before > SUSPECT_MB || blobBytes > SUSPECT_BLOB_BYTES

  for (let step = 0; isGrowing && used <= allowed && step < MOST_STEPS; step++) {
    const earlier = used
    await sleep(STEP_MS)
    used = browserMegabytes()
    // Collecting garbage can hide a step's growth.
    if (used - earlier < GROWTH_MB) {
      await sleep(STEP_MS)
      used = browserMegabytes()
    }
    isGrowing = used - earlier >= GROWTH_MB
  }
  return isGrowing || used > allowed
}

function statusOf(pid: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/status`, 'utf8')
  } catch {
    // It has just ended.
    return ''
  }
}
