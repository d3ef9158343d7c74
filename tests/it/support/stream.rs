//! Reads a run's SSE stream, and holds every log to the promises that all logs make.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};

use super::{PATIENCE, text};

pub struct Stream {
    frames: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    pub events: Vec<Value>,
}

pub struct Log(pub Vec<Value>);

impl Stream {
    pub fn new(response: reqwest::Response) -> Self {
        assert_eq!(
            (
                response.status().as_u16(),
                response.headers()["content-type"].to_str().unwrap()
            ),
            (200, "text/event-stream")
        );
        Self {
            frames: SseByteStream::new(response.bytes_stream()).boxed(),
            events: Vec::new(),
        }
    }

    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) {
        while !wanted(self.next().await.expect("the stream ended first")) {}
    }

    pub async fn rest(mut self) -> Vec<Value> {
        while self.next().await.is_some() {}
        self.events
    }

    /// For a stream that was read from its first event.
    pub async fn log(self) -> Log {
        Log::whole(self.rest().await)
    }

    async fn next(&mut self) -> Option<&Value> {
        loop {
            let frame = tokio::time::timeout(PATIENCE, self.frames.next())
                .await
                .expect("the stream stalled")?
                .ok()?;
            let Some(data) = frame.data else { continue };

            let event: Value = serde_json::from_str(&data).unwrap();
            assert!(event["type"] == "snapshot" || frame.id == Some(event["seq"].to_string()));

            self.events.push(event);
            return self.events.last();
        }
    }
}

impl Log {
    pub fn whole(events: Vec<Value>) -> Self {
        assert!(
            events
                .iter()
                .map(|event| event["seq"].as_u64().unwrap())
                .eq(1..=events.len() as u64),
            "a gap in {events:#?}"
        );
        let terminal = |event: &&Value| {
            matches!(
                event["status"].as_str(),
                Some("succeeded" | "failed" | "cancelled")
            )
        };
        assert_eq!(
            events.iter().filter(terminal).collect::<Vec<_>>(),
            [events.last().unwrap()],
            "one terminal event, the last"
        );

        let skipped = events
            .iter()
            .find(|event| event["code"] == "browser_skipped" && event["severity"] != "info");
        assert_eq!(
            skipped, None,
            "the browser check was skipped, although this test did not turn it off"
        );

        Log(events)
    }

    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// One field of each event of a type that has it.
    pub fn each(&self, kind: &str, field: &str) -> Vec<&str> {
        self.of(kind)
            .into_iter()
            .filter_map(|event| event[field].as_str())
            .collect()
    }

    /// Without the remarks that any bare test page gets.
    pub fn problems(&self) -> Vec<&Value> {
        let routine = [
            "browser_skipped",
            "missing_title",
            "missing_description",
            "starter_page",
        ];
        self.of("problem")
            .into_iter()
            .filter(|problem| !routine.contains(&text(&problem["code"])))
            .collect()
    }

    pub fn codes(&self) -> Vec<&str> {
        self.problems()
            .into_iter()
            .map(|problem| text(&problem["code"]))
            .collect()
    }

    #[track_caller]
    pub fn problem(&self, code: &str) -> &Value {
        let found = self
            .of("problem")
            .into_iter()
            .find(|problem| problem["code"] == code);
        found.unwrap_or_else(|| panic!("no {code} in {:#?}", self.of("problem")))
    }

    pub fn file_states(&self, path: &str) -> Vec<&str> {
        let mut states: Vec<_> = self
            .of("file")
            .into_iter()
            .filter(|event| event["path"] == path)
            .map(|event| text(&event["state"]))
            .collect();
        states.dedup();
        states
    }

    /// What a viewer has of a file.
    pub fn file_text(&self, path: &str) -> String {
        let writing = self
            .of("file")
            .into_iter()
            .filter(|event| event["path"] == path && event["state"] == "writing");
        writing.fold(String::new(), |whole, event| {
            event["text"]
                .as_str()
                .map_or(String::new(), |delta| whole + delta)
        })
    }

    pub fn error(&self) -> &str {
        text(&self.0.last().unwrap()["error"])
    }

    #[track_caller]
    pub fn ended(self, status: &str, reason: &str) -> Self {
        let last = self.0.last().unwrap();
        assert_eq!(
            (text(&last["status"]), text(&last["reason"])),
            (status, reason),
            "{last}\n{:#?}",
            self.problems()
        );

        self
    }

    /// The preview's address, of a run that must have moved it.
    #[track_caller]
    pub fn preview(&self) -> &str {
        assert_eq!(
            self.0.last().unwrap()["reason"],
            "built",
            "{}\n{:#?}",
            self.0.last().unwrap(),
            self.problems()
        );
        self.each("build", "previewUrl")[0]
    }
}
