//! The fixed bounds that users meet, and those that modules share. Those that an operator can change are in `config`.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

// Requests.
pub const JSON_BODY_BYTES: usize = MIB;
pub const MESSAGE_BYTES: usize = 100 * KIB;
pub const IMAGE_BYTES: usize = 5 * MIB;
pub const IMAGES_PER_MESSAGE: usize = 3;
/// With room for the images in base64.
pub const MESSAGE_BODY_BYTES: usize = 22 * MIB;
/// A longer prompt needs no improving, and its rewrite might not fit one reply.
pub const ENHANCED_BYTES: usize = 6 * KIB;
pub const LOCKED_PATHS: usize = 200;
pub const EVAL_BYTES: usize = 16 * MIB;
pub const RECORDING_BYTES: usize = 16 * MIB;
/// Of a webhook or a git repository.
pub const URL_BYTES: usize = 2000;
pub const MCP_WAIT_SECONDS: u64 = 3600;
pub const NAME_CHARS: usize = 100;
pub const IDEMPOTENCY_KEY_BYTES: usize = 255;
pub const LIST_PAGE: usize = 50;
pub const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 10..=1000;
pub const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);
pub const INVITATION_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
pub const RESET_LIFE: Duration = Duration::from_secs(24 * 3600);
pub const KEYS_PER_USER: usize = 50;
/// On one WebSocket.
pub const FOLLOWED_RUNS: usize = 200;
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// A client that takes no byte for this long is disconnected.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

// The event log.
pub const PROGRESS_CHARS: usize = 280;
pub const TOOL_DETAIL_CHARS: usize = 200;
pub const TOOL_OUTPUT_CHARS: usize = 4000;
/// That a run lists. Its log has them all.
pub const LISTED_STEPS: usize = 500;
pub const PROBLEM_CHARS: usize = 2000;
/// Longer deltas are split over several events.
pub const DELTA_BYTES: usize = 8 * KIB;
pub const DELTA_WINDOW: Duration = Duration::from_millis(50);
/// What one reader holds at a time while it catches up.
pub const EVENT_PAGE: usize = 128;
/// Commits that a live reader may trail by before it goes back to the store.
pub const LIVE_BACKLOG: usize = 64;
/// Roughly what those commits may hold in memory, for one channel.
pub const LIVE_BACKLOG_BYTES: usize = 2 * MIB;
pub const COMMIT_GROUP: usize = 256;
pub const COMMIT_QUEUE: usize = 4096;
pub const HEARTBEAT: Duration = Duration::from_secs(15);
/// How often the store is asked for what another process may have done.
pub const POLL: Duration = Duration::from_secs(1);

// The live channel and the edge.
pub const CHANNEL_ID_CHARS: usize = 128;
pub const BATCH_EVENTS: usize = 100;
/// Of one event's JSON, without the spaces between its values.
pub const PUBLISHED_BYTES: usize = 4 * KIB;
pub const EVENT_TYPE_CHARS: usize = 64;
/// What a producer's `at` may be on a run: milliseconds from 2001 to 2286, which no count of seconds is.
pub const EVENT_TIMES: std::ops::Range<i64> = 1_000_000_000_000..10_000_000_000_000;
pub const SNAPSHOT_EVENTS: usize = 50;
pub const SUBSCRIBE_LIFE: Duration = Duration::from_secs(15 * 60);
pub const PUBLISH_LIFE: Duration = Duration::from_secs(5 * 60);
pub const RELAY_LIFE: Duration = Duration::from_secs(75 * 60);
/// Between looks for expired channels. With the slack, it is under the minute that docs/live.md promises.
pub const EXPIRY_PAUSE: Duration = Duration::from_secs(55);
/// A channel's expiry may be set this much later, or a hundredth of its life if that is less, so that it need not move with every event.
pub const EXPIRY_SLACK: Duration = Duration::from_secs(4);
pub const PROXY_REDIRECTS: usize = 5;

// Mirrors.
pub const LABELS: usize = 20;
pub const LABEL_CHARS: usize = 500;
pub const REASON_CHARS: usize = 200;
pub const TRANSCRIPT_KB: usize = 1024;
pub const TRANSCRIPT_KB_RANGE: std::ops::RangeInclusive<usize> = 4..=16 * 1024;
pub const MIRROR_STEPS: usize = 100_000;
pub const CHILD_JOURNALS: usize = 4096;
/// A longer line is no record.
pub const MIRROR_LINE_BYTES: usize = 16 * MIB;
/// Of a command's output that waits to be decoded.
pub const MIRROR_INBOX_BYTES: usize = 32 * MIB;
/// Of the ends of transcripts that are past their caps.
pub const MIRROR_HELD_BYTES: usize = 32 * MIB;
/// What one run may spool in all, and how much of that may be steps' text and tools. Both are under a channel's default cap.
pub const SPOOL_BYTES: usize = 120 * MIB;
pub const SPOOL_TEXT_BYTES: usize = 90 * MIB;
/// Of the runs that wait for a later mirror.
pub const SPOOLS: usize = 200;
pub const SPOOLS_BYTES: usize = 256 * MIB;
pub const MIRROR_REQUEST_TIME: Duration = Duration::from_secs(12);
/// From the command's exit, with room under the 30 seconds that are promised. The last read is part of it.
pub const MIRROR_FINISH_TIME: Duration = Duration::from_secs(27);
pub const MIRROR_LAST_READ: Duration = Duration::from_secs(12);

// Nodes.
/// How long a new run is left to the worker that has its project warm.
pub const WARM_WAIT: Duration = Duration::from_millis(400);
/// For one command. Past it, Redis counts as down until it is connected anew.
pub const REDIS_TIME: Duration = Duration::from_millis(500);
pub const READY_TIME: Duration = Duration::from_secs(3);
pub const DISK_PAUSE: Duration = Duration::from_secs(5);
pub const RETENTION_PAUSE: Duration = Duration::from_secs(3600);

// Webhooks.
pub const WEBHOOKS: i64 = 20;
pub const DELIVERY_TIME: Duration = Duration::from_secs(15);
/// To one webhook from one node.
pub const DELIVERIES_AT_ONCE: i64 = 8;
/// In seconds, after each failed attempt but the last.
pub const DELIVERY_PAUSES: [u64; 10] = [
    5, 30, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400,
];
/// For how long one that is over is still listed, from when it was made.
pub const DELIVERY_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

// The meter.
/// Of a request, and of an answer or one event of it.
pub const METERED_BYTES: usize = 32 * MIB;
/// Of one run at once, in one process.
pub const METERED_CALLS: usize = 128;
/// For money that other calls hold.
pub const HOLD_WAIT: Duration = Duration::from_secs(600);
/// For a stream's usage, after its client has left.
pub const USAGE_WAIT: Duration = Duration::from_secs(3);
pub const SETTLE_ATTEMPTS: u32 = 30;
pub const ASSET_PROMPT_CHARS: usize = 4000;
/// More than this in one reply are asked for in a further quote.
pub const QUOTE_ITEMS: usize = 12;
pub const USAGE_DAYS: i64 = 366;
/// Of all that an outside agent prints in one go, and of what it publishes.
pub const AGENT_OUTPUT_BYTES: usize = 64 * MIB;

// Runs.
/// In a row, with no turn stored between them.
pub const LOST_LEASES: i64 = 3;
/// Between looks for runs whose starter has lost their right, in case the request that took it was cut short.
pub const REVOCATION_PAUSE: Duration = Duration::from_secs(15);
/// A job that has had a build slot for this long no longer keeps another member's first job waiting.
pub const SLOW_BUILD: Duration = Duration::from_secs(5);
/// Of a call that the provider turns away, before that counts as an outage.
pub const MODEL_ATTEMPTS: u32 = 3;
/// Of a call that breaks off. Each is paid for.
pub const CUT_ATTEMPTS: u32 = 2;
/// A server that has not answered a run at all is more likely switched off than in an outage.
pub const FIRST_CONTACT: Duration = Duration::from_secs(45);
/// For choosing a template, and for improving a prompt.
pub const CHOICE_TIME: Duration = Duration::from_secs(30);
pub const ENHANCE_TIME: Duration = Duration::from_secs(120);
pub const REPLY_BYTES: usize = 8 * MIB;
/// A model on a CPU can take minutes to read its prompt.
pub const MODEL_SILENCE: Duration = Duration::from_secs(600);
/// Once a reply has begun.
pub const MODEL_STALL: Duration = Duration::from_secs(180);
pub const LAST_WORDS: Duration = Duration::from_secs(30);
pub const CUT_REPLIES: usize = 3;
pub const FRUITLESS_REPLIES: usize = 3;
pub const TAG_BYTES: usize = KIB;
pub const RESULT_CHARS: usize = 40_000;
pub const SEARCH_MATCHES: usize = 100;
pub const PROBLEMS_PER_CHECK: usize = 20;

// The web.
pub const FETCH_BYTES: usize = 2 * MIB;
pub const FETCH_TIME: Duration = Duration::from_secs(15);
pub const FETCH_REDIRECTS: usize = 5;
pub const PAGE_CHARS: usize = 20_000;
pub const PAGES_PER_MESSAGE: usize = 3;
pub const WEB_RESULTS: usize = 6;

// Files.
pub const PATH_BYTES: usize = 512;
pub const PATH_SEGMENT_BYTES: usize = 255;
pub const FILE_BYTES: u64 = 10 * MIB as u64;
pub const TREE_BYTES: u64 = 200 * MIB as u64;
pub const TREE_FILES: usize = 5000;
/// A larger file is not sent to viewers again after an edit.
pub const SHOWN_FILE_BYTES: usize = 256 * KIB;
/// The latest builds, whose hashed assets a preview or a site still serves.
pub const OLD_BUILDS: i64 = 30;
pub const VARIABLES: usize = 50;
pub const VARIABLE_BYTES: usize = 4 * KIB;
pub const DOMAINS: usize = 10;

/// What an event or a turn counts for against the storage quota, beside its text.
pub const STORED_ROW_BYTES: i64 = 100;

// Apps' data, and signing in to apps.
pub const COLLECTION_NAME_CHARS: usize = 64;
/// Of a preview, and of a site.
pub const COLLECTIONS: i64 = 100;
pub const DOCUMENT_BYTES: usize = 64 * KIB;
pub const DOCUMENT_FIELDS: usize = 100;
pub const DOCUMENT_DEPTH: usize = 32;
/// What each field counts for beside its JSON, since it is indexed.
pub const FIELD_BYTES: usize = 100;
/// Texts that agree this far are told apart, but not ordered. Stored keys depend on it.
pub const SORTED_TEXT_BYTES: usize = 200;
pub const DOCUMENT_PAGE: usize = 200;
/// Rows in one transaction, for which every other writer may have to wait.
pub const DELETED_AT_ONCE: i64 = 500;
pub const CONDITIONS: usize = 10;
pub const IN_VALUES: usize = 50;
/// The latest changes, from which a stream can resume.
pub const DATA_EVENTS: i64 = 10_000;
/// Of one app in one process, past which only members get a stream.
pub const DATA_READERS: usize = 1000;
pub const CSV_COLUMNS: usize = 200;
pub const TICKET_LIFE: Duration = Duration::from_secs(60);
/// Of the link that lets a browser into a preview.
pub const PREVIEW_LINK_LIFE: Duration = Duration::from_secs(15 * 60);
pub const PASS_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
/// That one session or token may have for one origin.
pub const PASSES: i64 = 20;
/// How many share links, or handoffs that began together, one browser keeps cookies for.
pub const COOKIES_IN_A_SERIES: usize = 20;

// Imports and git.
pub const IMPORT_BYTES: usize = 200 * MIB;
/// These two count what is dropped as well.
pub const IMPORT_ENTRIES: usize = 200_000;
pub const IMPORT_UNPACKED_BYTES: u64 = 1024 * MIB as u64;
/// At once in one process. Each holds its files in memory.
pub const IMPORTS: usize = 2;
pub const GIT_TRANSFERS: usize = 4;
pub const GIT_TIME: Duration = Duration::from_secs(120);
/// Of what is fetched, and of all the changes that an exported history holds.
pub const GIT_BYTES: u64 = 500 * MIB as u64;
pub const GIT_LISTING_BYTES: usize = 32 * MIB;

// Sandboxes and packages.
pub const COMMAND_OUTPUT_BYTES: usize = 64 * KIB;
pub const GUEST_LINE_BYTES: usize = 16 * MIB;
/// For everything asked of a sandbox but a command.
pub const GUEST_TIMEOUT: Duration = Duration::from_secs(60);
pub const CHECKED_ROUTES: usize = 12;
pub const PICTURE_BYTES: usize = MIB;
pub const INSTALL_ATTEMPTS: u32 = 3;
pub const INSTALL_DOWNLOAD_BYTES: u64 = 1024 * MIB as u64;
pub const PACKUMENT_BYTES: usize = 128 * MIB;
pub const PACKUMENT_LIFE: Duration = Duration::from_secs(600);
pub const DEPENDENCIES: usize = 200;
