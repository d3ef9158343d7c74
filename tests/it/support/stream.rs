//! Reads a run's SSE stream, and checks the invariants that hold for every event log.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};

use super::{PATIENCE, text};

/// An open SSE stream, and the events that have been read from it.
pub struct Stream {
    frames: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    pub events: Vec<Value>,
}

/// The events of a run, in order.
pub struct Log(pub Vec<Value>);

impl Stream {
    /// Wraps a response, which must be a successful event stream.
    pub fn new(response: reqwest::Response) -> Self {
        assert_eq!(response.status().as_u16(), 200);
        assert_eq!(
            response.headers()["content-type"].to_str().unwrap(),
            "text/event-stream"
        );
        Self {
            frames: SseByteStream::new(response.bytes_stream()).boxed(),
            events: Vec::new(),
        }
    }

    /// Reads up to and including the next event that is `wanted`.
    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) {
        while !wanted(self.next().await.expect("the stream ended first")) {}
    }

    /// Reads until the stream ends, and returns every event, including those read before.
    pub async fn rest(mut self) -> Vec<Value> {
        while self.next().await.is_some() {}
        self.events
    }

    /// Reads until the stream ends, and checks the log. The stream must have begun at the first
    /// event.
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
    /// Checks that `events` are a complete log: no gap, one terminal event at the end, and no
    /// browser check that was skipped by accident.
    pub fn whole(events: Vec<Value>) -> Self {
        let seqs = events.iter().map(|event| event["seq"].as_u64().unwrap());
        assert!(seqs.eq(1..=events.len() as u64), "a gap in {events:#?}");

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

    /// Returns the events of one type.
    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// Returns one text field of each event of a type, skipping those that lack it.
    pub fn each(&self, kind: &str, field: &str) -> Vec<&str> {
        self.of(kind)
            .into_iter()
            .filter_map(|event| event[field].as_str())
            .collect()
    }

    /// Returns the problems, without the remarks that any bare test page gets.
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

    /// Returns the codes of [`Self::problems`].
    pub fn codes(&self) -> Vec<&str> {
        self.problems()
            .into_iter()
            .map(|problem| text(&problem["code"]))
            .collect()
    }

    /// Returns the first problem with this code, which must exist.
    #[track_caller]
    pub fn problem(&self, code: &str) -> &Value {
        let found = self
            .of("problem")
            .into_iter()
            .find(|problem| problem["code"] == code);
        found.unwrap_or_else(|| panic!("no {code} in {:#?}", self.of("problem")))
    }

    /// Returns the states that a file went through, without repeats.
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

    /// Returns a file's content as a viewer would assemble it from the events.
    pub fn file_text(&self, path: &str) -> String {
        let mut content = String::new();
        for event in self.of("file") {
            if event["path"] != path || event["state"] != "writing" {
                continue;
            }

            match event["text"].as_str() {
                Some(delta) => content.push_str(delta),
                None => content.clear(),
            }
        }

        content
    }

    /// Returns the error message of a run that failed.
    pub fn error(&self) -> &str {
        text(&self.0.last().unwrap()["error"])
    }

    /// Asserts that the run ended with this status and reason.
    #[track_caller]
    pub fn ended(self, status: &str, reason: &str) -> Self {
        let last = self.0.last().unwrap();
        assert_eq!(
            text(&last["status"]),
            status,
            "{last}\n{:#?}",
            self.problems()
        );
        assert_eq!(
            text(&last["reason"]),
            reason,
            "{last}\n{:#?}",
            self.problems()
        );

        self
    }

    /// Asserts that the run ended as `built`, and returns the preview's URL.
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
