//! The fixed limits that users meet, and the timeouts and sizes that several modules share. The
//! limits that an operator can change are in `config`.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

// Requests.

/// The largest JSON body that is read.
pub const JSON_BODY_BYTES: usize = MIB;
/// The longest text of a user's message.
pub const MESSAGE_BYTES: usize = 100 * KIB;
/// The largest image that a message may have.
pub const IMAGE_BYTES: usize = 5 * MIB;
pub const IMAGES_PER_MESSAGE: usize = 3;
/// The largest spreadsheet, PDF or text file that a message may have.
pub const ATTACHED_FILE_BYTES: usize = 10 * MIB;
pub const FILES_PER_MESSAGE: usize = 5;
/// The most of an attached file's text that a model is shown unasked.
pub const ATTACHED_TEXT_BYTES: usize = 20_000;
/// The most text that is extracted from one PDF.
pub const PDF_CHARS: usize = 300_000;
pub const PDF_TIMEOUT: Duration = Duration::from_secs(30);
/// The largest request that sends a message, with room for 16 MiB of images and files in base64.
pub const MESSAGE_BODY_BYTES: usize = 22 * MIB;
/// The longest prompt that can be improved. A longer one needs no improving, and its rewrite might
/// not fit one reply.
pub const ENHANCE_PROMPT_BYTES: usize = 6 * KIB;
/// The most files and folders that one project may lock.
pub const LOCKED_PATHS: usize = 200;
/// The largest file of evaluation cases.
pub const EVAL_BYTES: usize = 16 * MIB;
/// The largest recording that can be replayed.
pub const RECORDING_BYTES: usize = 16 * MIB;
/// The longest address of a webhook or a git repository.
pub const URL_BYTES: usize = 2000;
/// The longest that an MCP tool may be asked to wait for a run.
pub const MCP_WAIT_SECONDS: u64 = 3600;
/// The longest name that a user may give to something, such as a project.
pub const NAME_CHARS: usize = 100;
pub const IDEMPOTENCY_KEY_BYTES: usize = 255;
/// The number of items on one page of a list.
pub const LIST_PAGE: usize = 50;
pub const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 10..=1000;
pub const SESSION_TTL: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long the identity provider's word holds after a sign-in or a refresh: for a member's groups,
/// and for the sessions that it began.
pub const PROVIDER_TRUST: Duration = Duration::from_secs(12 * 3600);
pub const PROVIDER_TIMEOUT: Duration = Duration::from_secs(15);
pub const PROVIDER_RESPONSE_BYTES: usize = MIB;
/// How long the identity provider's addresses and keys are used before they are read again.
pub const PROVIDER_METADATA_TTL: Duration = Duration::from_secs(600);
/// The most members whose groups one node refreshes at a time.
pub const CONCURRENT_REFRESHES: i64 = 8;
pub const GROUP_NAME_CHARS: usize = 256;
pub const ROLE_CHARS: usize = 40;
/// The most roles that one person or group can be given in one app.
pub const ROLES: usize = 20;
pub const USER_AGENT_CHARS: usize = 300;
/// How many entries of the audit trail an export reads at a time.
pub const AUDIT_EXPORT_PAGE: usize = 2000;
pub const INVITATION_TTL: Duration = Duration::from_secs(7 * 24 * 3600);
pub const PASSWORD_RESET_TTL: Duration = Duration::from_secs(24 * 3600);
/// The most provider keys that one member may store.
pub const KEYS_PER_USER: usize = 50;
/// The most runs that one WebSocket may follow.
pub const FOLLOWED_RUNS: usize = 200;
/// How long a peer may take to send its HTTP headers.
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// A client that takes no byte for this long is disconnected.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

// The event log.

/// The longest text of a `progress` event.
pub const PROGRESS_CHARS: usize = 280;
/// The longest `detail` of a `tool` event.
pub const TOOL_DETAIL_CHARS: usize = 200;
/// The most of a tool's output that its event holds.
pub const TOOL_OUTPUT_CHARS: usize = 4000;
/// The most steps that a run lists. Its log has them all.
pub const LISTED_STEPS: usize = 500;
/// The longest message of a problem, or of a failed run.
pub const PROBLEM_CHARS: usize = 2000;
/// The most streamed text in one event. Longer text is split over several.
pub const DELTA_BYTES: usize = 8 * KIB;
/// How long streamed text is gathered before it is committed.
pub const DELTA_WINDOW: Duration = Duration::from_millis(50);
/// The most events that one reader holds at a time while it catches up.
pub const EVENT_PAGE: usize = 128;
/// How many commits a live reader may fall behind before it goes back to the store.
pub const LIVE_BACKLOG: usize = 64;
/// Roughly how much memory the live backlog of one channel may take.
pub const LIVE_BACKLOG_BYTES: usize = 2 * MIB;
/// The most commits that share one transaction.
pub const COMMIT_GROUP: usize = 256;
/// The most commits that may wait to be written.
pub const COMMIT_QUEUE: usize = 4096;
/// How often an idle connection is pinged.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
/// How often the store is asked for what another process may have done.
pub const POLL_INTERVAL: Duration = Duration::from_secs(1);

// The live channel and the edge.

pub const CHANNEL_ID_CHARS: usize = 128;
/// The most events in one published batch.
pub const BATCH_EVENTS: usize = 100;
/// The largest JSON of one published event, without the spaces between its values.
pub const PUBLISHED_EVENT_BYTES: usize = 4 * KIB;
pub const EVENT_TYPE_CHARS: usize = 64;
/// The values that a producer's `at` may have on a run: milliseconds from 2001 to 2286. No count of
/// seconds falls in this range.
pub const EVENT_TIMES: std::ops::Range<i64> = 1_000_000_000_000..10_000_000_000_000;
/// The most events in the snapshot that a new subscriber gets.
pub const SNAPSHOT_EVENTS: usize = 50;
pub const SUBSCRIBE_TOKEN_TTL: Duration = Duration::from_secs(15 * 60);
pub const PUBLISH_TOKEN_TTL: Duration = Duration::from_secs(5 * 60);
/// How long a token is valid that a relay or the meter uses throughout a run.
pub const RELAY_TOKEN_TTL: Duration = Duration::from_secs(75 * 60);
/// How often expired channels are looked for. This is under the minute that docs/live.md promises.
pub const EXPIRY_INTERVAL: Duration = Duration::from_secs(55);
/// The most connections that one sandbox may have open to the server. More wait to be accepted.
pub const SANDBOX_CONNECTIONS: usize = 256;
/// The most redirects that the edge follows for one request.
pub const PROXY_REDIRECTS: usize = 5;

// Mirrors.

/// The most labels on one mirror.
pub const LABELS: usize = 20;
/// The longest value of a label.
pub const LABEL_CHARS: usize = 500;
/// The longest reason that a mirror may give for its end.
pub const REASON_CHARS: usize = 200;
/// The default cap on each of a mirror's transcripts.
pub const DEFAULT_TRANSCRIPT_KB: usize = 1024;
/// The caps on transcripts that a mirror may ask for.
pub const TRANSCRIPT_KB_RANGE: std::ops::RangeInclusive<usize> = 4..=16 * 1024;
/// The most steps that one mirror reports.
pub const MIRROR_STEPS: usize = 100_000;
/// The most journals that one mirror follows, beyond its first.
pub const CHILD_JOURNALS: usize = 4096;
/// The longest line of output that is decoded as a record.
pub const MIRROR_LINE_BYTES: usize = 16 * MIB;
/// The most of a command's output that may wait to be decoded.
pub const MIRROR_INBOX_BYTES: usize = 32 * MIB;
/// The most memory that holds the ends of transcripts which are past their caps.
pub const MIRROR_HELD_BYTES: usize = 32 * MIB;
/// The most that one run may spool in all. It is under a channel's default cap.
pub const SPOOL_BYTES: usize = 120 * MIB;
/// How much of a spool may be the text and tool calls of steps.
pub const SPOOL_TEXT_BYTES: usize = 90 * MIB;
/// The most unsent spools that are kept for a later mirror to deliver.
pub const SPOOLS: usize = 200;
/// The total size of the unsent spools that are kept.
pub const SPOOLS_BYTES: usize = 256 * MIB;
pub const MIRROR_REQUEST_TIMEOUT: Duration = Duration::from_secs(12);
/// How long a mirror may go on after its command exits, including its last read. It leaves room
/// under the 30 seconds that the docs promise.
pub const MIRROR_FINISH_TIMEOUT: Duration = Duration::from_secs(27);
/// How long a mirror may spend reading what its command left behind.
pub const MIRROR_LAST_READ_TIMEOUT: Duration = Duration::from_secs(12);

// Nodes.

/// How long a new run is left to the worker that has its project warm.
pub const WARM_WAIT: Duration = Duration::from_millis(400);
/// How long one Redis command may take. After that, Redis counts as down until it reconnects.
pub const REDIS_TIMEOUT: Duration = Duration::from_millis(500);
/// How long one readiness check may take.
pub const READY_CHECK_TIMEOUT: Duration = Duration::from_secs(3);
pub const DISK_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// The longest time between two passes of retention.
pub const RETENTION_INTERVAL: Duration = Duration::from_secs(3600);

// Webhooks.

/// The most webhooks on one server.
pub const WEBHOOKS: i64 = 20;
pub const DELIVERY_TIMEOUT: Duration = Duration::from_secs(15);
/// The most deliveries that one node sends to one webhook at a time.
pub const CONCURRENT_DELIVERIES: i64 = 8;
/// The wait after each failed attempt. When the list runs out, the delivery has failed.
pub const DELIVERY_RETRY_SECONDS: [u64; 10] = [
    5, 30, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400,
];
/// How long one attempt to hand a message to the SMTP server may take.
pub const MAIL_TIMEOUT: Duration = Duration::from_secs(60);
/// The most messages that one node sends at a time.
pub const CONCURRENT_MAILS: i64 = 3;
/// How long a finished delivery or message stays listed, counted from its creation.
pub const DELIVERY_RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);

// The meter.

/// The largest request, response, or event of a streamed response that passes through the meter.
pub const METERED_BYTES: usize = 32 * MIB;
/// The most calls that one run may have in progress in one process.
pub const METERED_CALLS: usize = 128;
/// How long a call waits for money that other calls hold.
pub const HOLD_WAIT: Duration = Duration::from_secs(600);
/// How long the meter waits for a stream's usage after its client has left.
pub const USAGE_WAIT: Duration = Duration::from_secs(3);
/// How many times the meter tries to store a call's cost.
pub const SETTLE_ATTEMPTS: u32 = 30;
/// The longest prompt for a picture or a sound.
pub const ASSET_PROMPT_CHARS: usize = 4000;
/// The most items in one quote. A reply that asks for more gets a further quote.
pub const QUOTE_ITEMS: usize = 12;
/// The most days that one usage report may cover.
pub const USAGE_DAYS: i64 = 366;
/// The most that an outside agent may print each time it is started, and the most that it may
/// publish.
pub const AGENT_OUTPUT_BYTES: usize = 64 * MIB;

// Runs.

/// How many leases a run may lose in a row, with no turn stored between them.
pub const LOST_LEASES: i64 = 3;
/// How often a node looks for runs whose starter has lost access, in case the request that revoked
/// it was cut short.
pub const REVOCATION_INTERVAL: Duration = Duration::from_secs(15);
/// A job that has had a build slot for this long no longer keeps another member's first job
/// waiting.
pub const SLOW_BUILD: Duration = Duration::from_secs(5);
/// How many times a call that the provider turns away is tried before that counts as an outage.
pub const MODEL_ATTEMPTS: u32 = 3;
/// How many times a call whose stream breaks off is tried. Each attempt is paid for.
pub const CUT_ATTEMPTS: u32 = 2;
/// How long a run waits for a provider that has not yet answered it at all. Such a server is more
/// likely switched off than in an outage.
pub const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(45);
/// How long a model may take to choose a template.
pub const TEMPLATE_CHOICE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a model may take to improve a prompt.
pub const ENHANCE_TIMEOUT: Duration = Duration::from_secs(120);
/// The largest reply that is read from a model.
pub const REPLY_BYTES: usize = 8 * MIB;
/// How long a model may be silent before its reply begins. A model on a CPU can take minutes to
/// read its prompt.
pub const MODEL_START_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a model may be silent once its reply has begun.
pub const MODEL_STALL_TIMEOUT: Duration = Duration::from_secs(180);
/// The time that a run gets after its deadline, to show a usable draft.
pub const RUN_GRACE_PERIOD: Duration = Duration::from_secs(30);
/// The largest price list. LiteLLM's has about 6 MB.
pub const PRICE_LIST_BYTES: usize = 32 * MIB;
/// How long a price list may take to download.
pub const PRICE_DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// How many replies may reach the output limit before the run fails.
pub const CUT_REPLIES: usize = 3;
/// How many replies may make no progress before the run fails.
pub const NO_PROGRESS_REPLIES: usize = 3;
/// The longest tag in a model's reply, with its attributes.
pub const TAG_BYTES: usize = KIB;
/// The most of a tool's result that a model is shown.
pub const RESULT_CHARS: usize = 40_000;
/// The most matches that a search of a project's files lists.
pub const SEARCH_MATCHES: usize = 100;
/// The most problems that one check reports.
pub const PROBLEMS_PER_CHECK: usize = 20;

// The web.

/// The most that is downloaded of one page or of one search's results.
pub const FETCH_BYTES: usize = 2 * MIB;
pub const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
pub const FETCH_REDIRECTS: usize = 5;
/// The most of a page's text that a model is shown.
pub const PAGE_CHARS: usize = 20_000;
/// The most links in a user's message that are read.
pub const PAGES_PER_MESSAGE: usize = 3;
/// The number of results of a web search.
pub const WEB_RESULTS: usize = 6;

// Files.

pub const PATH_BYTES: usize = 512;
pub const PATH_SEGMENT_BYTES: usize = 255;
/// The largest file in a project.
pub const FILE_BYTES: u64 = 10 * MIB as u64;
/// The largest total size of a project's files.
pub const TREE_BYTES: u64 = 200 * MIB as u64;
/// The most files in a project.
pub const TREE_FILES: usize = 5000;
/// The largest file whose text is sent to viewers after an edit, or shown in a conflict.
pub const SHOWN_FILE_BYTES: usize = 256 * KIB;
/// How many recent builds a preview or a site still serves hashed assets from.
pub const OLD_BUILDS: i64 = 30;
/// The most build-time variables of one project.
pub const VARIABLES: usize = 50;
pub const VARIABLE_BYTES: usize = 4 * KIB;
/// The most custom domains of one site.
pub const DOMAINS: usize = 10;

/// What an event or a turn counts for against the storage quota, beside its text.
pub const STORED_ROW_BYTES: i64 = 100;

// Spreadsheets.

/// The largest file of rows to import.
pub const SHEET_BYTES: usize = 25 * MIB;
/// The most that a workbook may unpack to, and the most text that its cells may hold.
pub const SHEET_UNPACKED_BYTES: usize = 100 * MIB;
pub const SHEET_ROWS: usize = 50_000;
pub const SHEET_COLUMNS: usize = 1000;
/// The most cells of one file that are not empty.
pub const SHEET_CELLS: usize = 1_000_000;
/// The most files that one process reads, or writes as workbooks, at a time.
pub const CONCURRENT_SHEETS: usize = 2;
/// The number of rows that the preview of an import shows.
pub const SAMPLE_ROWS: usize = 5;

// Apps' data, and signing in to apps.

pub const COLLECTION_NAME_CHARS: usize = 64;
/// The most collections in one data set.
pub const COLLECTIONS: i64 = 100;
pub const DOCUMENT_BYTES: usize = 64 * KIB;
pub const DOCUMENT_FIELDS: usize = 100;
/// How deeply a field's lists and objects may be nested.
pub const DOCUMENT_DEPTH: usize = 32;
/// What each field counts for against the size limit, beside its JSON, because it is indexed.
pub const FIELD_BYTES: usize = 100;
/// How much of a text its sort key holds. Texts that agree this far are told apart, but not
/// ordered. Stored keys depend on this value.
pub const SORTED_TEXT_BYTES: usize = 200;
/// The most documents on one page of a list.
pub const DOCUMENT_PAGE: usize = 200;
/// The most rows that one transaction deletes, because every other writer may have to wait for it.
pub const DELETE_BATCH_ROWS: i64 = 500;
/// The most conditions in one query.
pub const QUERY_CONDITIONS: usize = 10;
/// The most earlier names in one field's `was`.
pub const EARLIER_NAMES: usize = 10;
/// The most `unique` lists of a collection, and the most fields in each.
pub const UNIQUE_SETS: usize = 10;
/// The most fields that a collection's `field:` words may name.
pub const NAMING_FIELDS: usize = 10;
/// The longest id or address by which a field names someone. Stored keys depend on this value.
pub const IDENTITY_BYTES: usize = 320;
/// The longest search, and the longest text in a `contains`.
pub const SEARCH_CHARS: usize = 200;
pub const SEARCH_WORDS: usize = 20;
/// How many documents are read at a time for a filter that the index cannot decide.
pub const RECHECK_BATCH: usize = 2000;
/// The most groups in a summary.
pub const SUMMARY_GROUPS: usize = 1000;
/// The most writes in a batch, and the largest batch of a member or an invited guest.
pub const BATCH_WRITES: usize = 1000;
pub const BATCH_BYTES: usize = 8 * MIB;
/// How many bytes of documents one batch may touch, counted for each write as for the size limit.
/// Every other writer waits for that work.
pub const BATCH_WORK_BYTES: usize = 32 * MIB;
pub const STRANGER_BATCH_WORK_BYTES: usize = 2 * MIB;
/// The most values and people in a document that a stranger writes. Each is a row in the index.
pub const STRANGER_INDEX_ROWS: usize = 1000;
/// A batch counts against the rate limits once for each this many of its writes.
pub const BATCH_WRITES_PER_COUNT: usize = 50;
/// How many documents of an import one commit stores, because every other writer waits for it.
pub const SHELVED_AT_ONCE: usize = 512;
/// How many of a data set's latest imports and emptyings can be undone, and for how long.
pub const UNDOABLE_CHANGES: i64 = 10;
pub const UNDO_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long a request waits for the other requests of its app.
pub const LANE_WAIT: Duration = Duration::from_secs(30);
pub const FILE_NAME_CHARS: usize = 255;
/// The largest file where `data.file_mb` is turned off.
pub const LARGEST_FILE_MB: u32 = 1024;
/// The least that a file counts for against `data.files_mb`.
pub const SMALLEST_FILE_BYTES: i64 = 16 * KIB as i64;
/// After this long, an unfinished upload or import is taken to be abandoned.
pub const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
/// How long a file is kept that no document has taken, and how long a deleted one is remembered.
pub const UNATTACHED_FILE_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// The most values in one `in` condition.
pub const IN_VALUES: usize = 50;
/// How many of a data set's latest changes are kept for streams to resume from.
pub const DATA_EVENTS: i64 = 10_000;
/// How many streams one app may have in one process. Beyond that, only members get a stream.
pub const DATA_READERS: usize = 1000;
/// The most columns in a CSV export.
pub const CSV_COLUMNS: usize = 200;
/// How long the single-use ticket that signs a visitor in to an app is valid.
pub const TICKET_TTL: Duration = Duration::from_secs(60);
/// How long the link that lets a browser into a preview is valid.
pub const PREVIEW_LINK_TTL: Duration = Duration::from_secs(15 * 60);
/// How long a visitor stays signed in to an app.
pub const PASS_TTL: Duration = Duration::from_secs(7 * 24 * 3600);
/// The most passes that one session or token may have for one origin.
pub const PASSES: i64 = 20;
/// How many share links, or concurrent sign-ins to an app, one browser keeps cookies for.
pub const COOKIES_IN_A_SERIES: usize = 20;

// Imports and git.

/// The largest archive that can be imported.
pub const IMPORT_BYTES: usize = 200 * MIB;
/// The most entries in an import, including those that are dropped.
pub const IMPORT_ENTRIES: usize = 200_000;
/// The largest size of an unpacked archive, including what is dropped.
pub const IMPORT_UNPACKED_BYTES: u64 = 1024 * MIB as u64;
/// The most imports at a time in one process. Each holds its files in memory.
pub const CONCURRENT_IMPORTS: usize = 2;
/// The most git jobs at a time in one process.
pub const GIT_TRANSFERS: usize = 4;
/// How long one git command, or one merge, may take.
pub const GIT_TIMEOUT: Duration = Duration::from_secs(120);
/// The most that git may fetch, and the total size of the changes in an exported history.
pub const GIT_BYTES: u64 = 500 * MIB as u64;
/// The most that is read of a git command's text output.
pub const GIT_LISTING_BYTES: usize = 32 * MIB;

// Sandboxes and packages.

/// The most that is kept of a sandboxed command's output.
pub const COMMAND_OUTPUT_BYTES: usize = 64 * KIB;
/// The longest message from a sandbox's supervisor.
pub const GUEST_LINE_BYTES: usize = 16 * MIB;
/// How long a sandbox may take over any request other than running a command.
pub const GUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// The most pages that the browser check visits.
pub const CHECKED_ROUTES: usize = 12;
/// The largest screenshot that is taken from the browser check.
pub const SCREENSHOT_BYTES: usize = MIB;
pub const INSTALL_ATTEMPTS: u32 = 3;
/// The most that one install may download.
pub const INSTALL_DOWNLOAD_BYTES: u64 = 1024 * MIB as u64;
/// The largest packument, which is the registry's document about one package.
pub const PACKUMENT_BYTES: usize = 128 * MIB;
pub const PACKUMENT_CACHE_TTL: Duration = Duration::from_secs(600);
/// The most dependencies that a project may declare.
pub const DEPENDENCIES: usize = 200;
