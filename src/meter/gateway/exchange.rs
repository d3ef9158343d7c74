//! One metered call, from its hold to its settlement, whatever its client and its provider do.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::timeout;

use super::frames::{self, Frames};
use super::{Pass, Shared, ended, unavailable};
use crate::config::seconds;
use crate::limits;
use crate::llm::{Foreign, LlmError, Refusal, Tally, Vetted};
use crate::meter::{Model, placed};
use crate::protocol::ids::{Epoch, Micros, UserId};
use crate::protocol::log::{Body as EventBody, Event, RawEvent, Usage};
use crate::protocol::runs::{Problem, Severity};
use crate::store::{self, Commit, CommitError, Committed, Effect, Fence, Hold};

/// Those of a provider's answer that a client acts on. The others may tell of the server's account.
const PASSED_BACK: [&str; 6] = [
    "content-type",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
    "request-id",
    "x-request-id",
];

type Answer = oneshot::Sender<Result<Response, Refusal>>;
type Sink = mpsc::Sender<io::Result<Bytes>>;

pub struct Exchange {
    pub shared: Arc<Shared>,
    pub pass: Pass,
    /// The run's user, who owns the key if the model is called with an own one.
    pub user: Option<UserId>,
    pub model: Model,
    pub request: Foreign,
    pub vetted: Vetted,
    pub asked: Parts,
    pub _room: OwnedSemaphorePermit,
}

/// How far the call has come. It outlives the work, which may be dropped at any point.
struct Progress {
    answer: Option<Answer>,
    sink: Option<Sink>,
    tally: Tally,
    /// The provider may have taken it up.
    sent: bool,
}

/// What the client is given only after the settlement, so that a run which ends on it finds the call paid.
enum Last {
    Refusal(Refusal),
    Whole(Response),
    Frames(Bytes),
    Cut(Bytes),
}

impl Exchange {
    pub async fn run(mut self, mut answer: Answer) {
        let hold = self.hold();
        let epoch = match self.place(&hold, &mut answer).await {
            Ok(epoch) => epoch,
            Err(refusal) => {
                self.tell_of_shortfall().await;
                return drop(answer.send(Err(refusal)));
            }
        };

        let progress = Mutex::new(Progress {
            answer: Some(answer),
            sink: None,
            tally: Tally::new(self.request.route.api),
            sent: false,
        });

        let ended = async {
            match epoch {
                Some(epoch) => {
                    self.shared
                        .events
                        .superseded(&self.pass.channel, epoch)
                        .await
                }
                None => std::future::pending().await,
            }
        };

        let last = tokio::select! {
            last = self.relay(&progress) => last,
            () = self.keep_renewing(&hold, &progress), if epoch.is_some() => Last::Cut(Bytes::new()),
            () = ended => Last::Refusal(super::ended()),
            () = self.shared.closing.cancelled() => Last::Refusal(Refusal::Unavailable("the server is shutting down".into())),
        };

        if epoch.is_some() {
            let usage = self.usage(&hold, &lock(&progress));
            self.settle(
                usage.map_or(Effect::Release(hold.call.clone()), |usage| Effect::Settle {
                    call: hold.call,
                    usage,
                }),
            )
            .await;
        }

        let Progress { answer, sink, .. } = progress.into_inner();
        match (last, answer, sink) {
            (Last::Whole(response), Some(answer), _) => drop(answer.send(Ok(response))),
            (Last::Refusal(refusal), Some(answer), _) => drop(answer.send(Err(refusal))),
            (last, _, Some(sink)) => self.finish(last, sink).await,
            _ => {}
        }
    }

    fn hold(&self) -> Hold {
        let Vetted {
            most_input,
            likely_input,
            hour_cache,
            output,
            replies,
            ..
        } = &self.vetted;

        let config = &self.shared.models.config;
        let price = self
            .model
            .settings()
            .price()
            .map(|price| price.at_most(*most_input, *hour_cache));
        let price = price.map(|(input, output)| (input, Micros(output.0.saturating_mul(*replies))));

        Hold {
            output: output.clone(),
            // An outside agent chooses the model, and one with no price may be any that the provider has.
            token_caps: None,
            life: Some(seconds(config.worker.lease_seconds)),
            ..self.model.hold_for(
                self.pass.step.as_deref(),
                self.pass.purpose,
                *likely_input,
                price,
            )
        }
    }

    /// Gives the epoch that the hold was placed in, or none for a call that is free.
    async fn place(&mut self, hold: &Hold, answer: &mut Answer) -> Result<Option<Epoch>, Refusal> {
        if self.request.route.is_free() {
            return Ok(None);
        }

        let removal = (self.pass.channel.clone(), self.vetted.removed.clone());
        let note = format!(
            "The meter took out what the provider would run or charge more for: {}.",
            removal.1.join(", ")
        );
        let note = Problem::new(Severity::Info, "provider_tools_removed", note)
            .repaired("A model's `allow` setting can let them through.");
        let note = Event {
            body: EventBody::Problem(note),
            step: self.pass.step.clone(),
        };

        let place = async || {
            let news = (!removal.1.is_empty() && self.shared.told.get(&removal).is_none())
                .then(|| note.clone().into());
            self.commit(
                self.pass.fence(),
                news,
                Effect::Hold(Box::new(hold.clone())),
            )
            .await
        };

        // A hold that lands as its client leaves is released by the next step, so no commit is abandoned half-way.
        let start = tokio::time::Instant::now();
        let closing = &self.shared.closing;
        let wanted = async || match answer.is_closed()
            || closing.is_cancelled()
            || start.elapsed() > limits::HOLD_WAIT
        {
            true => Err(CommitError::Stopped),
            false => place().await,
        };
        let Committed { epoch, output, .. } = placed(wanted, || self.shared.released.notified())
            .await
            .map_err(|error| match error {
                CommitError::Refused(store::Refusal::Short(shortfall)) => {
                    *lock(&self.pass.shortfall) = Some(shortfall);
                    Refusal::OutOfCredit(shortfall.to_string())
                }
                CommitError::Refused(store::Refusal::Fenced) => ended(),
                CommitError::Refused(refusal) => Refusal::Invalid(refusal.to_string()),
                CommitError::Stopped if closing.is_cancelled() => {
                    Refusal::Unavailable(error.to_string())
                }
                CommitError::Stopped => {
                    Refusal::Unavailable("other calls hold the money that this one needs".into())
                }
                CommitError::Store(error) => unavailable(&error),
            })?;

        self.shared.told.insert(removal, ());
        self.request.limit_output(output, self.model.settings());
        Ok(Some(epoch))
    }

    /// Once, since agents put words of their own in place of the meter's.
    async fn tell_of_shortfall(&self) {
        let Some(shortfall) = self.pass.shortfall() else {
            return;
        };

        let news = (
            self.pass.channel.clone(),
            vec![shortfall.purse.code().to_owned()],
        );
        if self.shared.told.get(&news).is_none() {
            self.shared.told.insert(news, ());
            let note = Problem::new(
                Severity::Warning,
                shortfall.purse.code(),
                format!("The meter refused a call: {shortfall}."),
            );
            let note = Event {
                body: EventBody::Problem(note),
                step: self.pass.step.clone(),
            };

            let commit = Commit {
                channel: self.pass.channel.clone(),
                fence: self.pass.fence(),
                events: vec![note.into()],
                effects: Vec::new(),
            };
            let _ = self.shared.events.commit(commit).await;
        }
    }

    async fn relay(&self, progress: &Mutex<Progress>) -> Last {
        if lock(progress)
            .answer
            .as_ref()
            .is_some_and(Answer::is_closed)
        {
            return Last::Cut(Bytes::new());
        }

        lock(progress).sent = true;
        let upstream = match self
            .model
            .endpoint
            .pass_on(
                &self.request,
                &self.asked.headers,
                self.asked.uri.query().unwrap_or_default(),
            )
            .await
        {
            Ok(upstream) => upstream,
            Err(error) => {
                lock(progress).sent = !matches!(error, LlmError::Unreachable(_));
                self.record_failure(&error).await;
                return Last::Refusal(Refusal::Unavailable(error.to_string()));
            }
        };

        let mut response = Response::new(Body::empty());
        *response.status_mut() = upstream.status();
        let passed = upstream
            .headers()
            .iter()
            .filter(|(name, _)| PASSED_BACK.contains(&name.as_str()));
        response
            .headers_mut()
            .extend(passed.map(|(name, value)| (name.clone(), value.clone())));
        let removed = HeaderValue::try_from(
            self.vetted.removed[..self.vetted.removed.len().min(20)].join(", "),
        )
        .ok()
        .filter(|names| !names.is_empty());
        response.headers_mut().extend(
            removed.map(|names| (header::HeaderName::from_static("appkiln-removed"), names)),
        );

        let kind = upstream
            .headers()
            .get(header::CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or_default();
        if !upstream.status().is_success()
            || !kind.contains("event-stream") && !self.request.streams_a_list()
        {
            return self.whole(upstream, response, progress).await;
        }

        let events = kind.contains("event-stream");
        let (sink, chunks) = mpsc::channel(16);
        response
            .headers_mut()
            .insert("x-accel-buffering", HeaderValue::from_static("no"));
        lock(progress).sink = Some(sink.clone());
        let body = Body::from_stream(tokio_stream::wrappers::ReceiverStream::new(chunks));
        lock(progress)
            .answer
            .take()
            .map(|answer| answer.send(Ok(response.map(|_| body))));

        // A client often leaves just before the usage comes. After that, its provider is only writing for nobody.
        let deserted = async {
            sink.closed().await;
            tokio::time::sleep(limits::USAGE_WAIT).await;
        };

        tokio::select! {
            last = self.stream(upstream, events, &sink, progress) => last,
            () = deserted => Last::Cut(Bytes::new()),
        }
    }

    /// It is read to its end even if the client has left, since the provider bills it all the same.
    async fn whole(
        &self,
        upstream: reqwest::Response,
        response: Response,
        progress: &Mutex<Progress>,
    ) -> Last {
        let status = upstream.status();
        let succeeded = status.is_success();
        lock(progress).sent = succeeded;
        let Ok(Ok(Some(body))) = timeout(
            limits::MODEL_SILENCE,
            crate::fetch::body(upstream, limits::METERED_BYTES),
        )
        .await
        else {
            return Last::Refusal(Refusal::Unavailable(LlmError::Cut.to_string()));
        };

        if !succeeded && !self.request.route.is_free() {
            self.record_failure(&self.model.endpoint.failure(status, body.clone(), None))
                .await;
        }

        let tally = &mut lock(progress).tally;
        if succeeded {
            tally.whole(&body);
        }

        // A local server's key may be an ordinary word, which a reply must keep.
        let body = if succeeded && !tally.failed {
            body
        } else {
            self.model.endpoint.without_key(body)
        };
        Last::Whole(response.map(|_| body.into()))
    }

    async fn record_failure(&self, error: &LlmError) {
        self.shared
            .models
            .record_call_failure(self.user.as_ref(), &self.model, error, &self.request.text())
            .await;
    }

    /// Unless it has `events`, it is one JSON list that can be read only at its end.
    async fn stream(
        &self,
        mut upstream: reqwest::Response,
        events: bool,
        sink: &Sink,
        progress: &Mutex<Progress>,
    ) -> Last {
        let mut frames = Frames::default();
        let mut list = Vec::new();

        loop {
            let chunk = match timeout(limits::MODEL_SILENCE, upstream.chunk()).await {
                Ok(Ok(Some(chunk))) if frames.waiting() + list.len() <= limits::METERED_BYTES => {
                    chunk
                }
                ended => {
                    let rest = frames.rest();
                    let mut progress = lock(progress);

                    if events {
                        progress.tally.feed(&frames::data(&rest));
                    } else {
                        progress.tally.whole(&list)
                    }

                    return if matches!(ended, Ok(Ok(None))) {
                        Last::Frames(rest)
                    } else {
                        Last::Cut(rest)
                    };
                }
            };

            let mut ready = Vec::new();
            if events {
                frames.push(&chunk);
            } else {
                list.extend(&chunk);
                ready.extend(&chunk);
                lock(progress).tally.written = list.len();
            }

            while let Some(frame) = frames.next() {
                let (only_usage, failed) = {
                    let tally = &mut lock(progress).tally;
                    (tally.feed(&frames::data(&frame)), tally.failed)
                };
                if !(only_usage && self.request.hides_usage) {
                    ready.extend(if failed {
                        self.model.endpoint.without_key(frame)
                    } else {
                        frame
                    });
                }
            }

            if lock(progress).tally.over {
                return Last::Frames([&ready[..], &frames.rest()].concat().into());
            }
            if !ready.is_empty() {
                let _ = sink.send(Ok(ready.into())).await;
            }
        }
    }

    /// A stream that was cut must reach its client as cut, and not as finished.
    async fn finish(&self, last: Last, sink: Sink) {
        let (rest, cut) = match last {
            Last::Frames(rest) => (rest, false),
            Last::Cut(rest) => (rest, true),
            Last::Refusal(_) | Last::Whole(_) => (Bytes::new(), true),
        };

        let send = async {
            for item in [
                (!rest.is_empty()).then_some(Ok(rest)),
                cut.then(|| Err(io::ErrorKind::UnexpectedEof.into())),
            ]
            .into_iter()
            .flatten()
            {
                let _ = sink.send(item).await;
            }
        };

        let _ = timeout(limits::WRITE_TIMEOUT, send).await;
    }

    /// None for a call that the provider turned away.
    fn usage(&self, hold: &Hold, Progress { tally, sent, .. }: &Progress) -> Option<Usage> {
        let turned_away = tally.failed && tally.written == 0 && tally.billed().0.is_none();
        (*sent && !turned_away).then(|| self.model.usage(hold, tally.billed(), tally.written))
    }

    /// With the estimate so far, which stands if this process dies. Never returns.
    async fn keep_renewing(&self, hold: &Hold, progress: &Mutex<Progress>) {
        let life = hold.life.unwrap_or_default();
        loop {
            tokio::time::sleep(life / 3).await;
            let estimate = Usage {
                estimated: true,
                ..self
                    .usage(hold, &lock(progress))
                    .unwrap_or(hold.estimate.clone())
            };

            let _ = self
                .commit(
                    Fence::Open,
                    None,
                    Effect::RenewHold {
                        call: hold.call.clone(),
                        estimate,
                        life,
                    },
                )
                .await;
        }
    }

    /// It can be repeated without harm, so it outlasts a database that is away for a while. After that, the hold expires.
    async fn settle(&self, settlement: Effect) {
        for _ in 0..limits::SETTLE_ATTEMPTS {
            match self.commit(Fence::Any, None, settlement.clone()).await {
                Err(CommitError::Store(_)) if !self.shared.closing.is_cancelled() => {
                    tokio::time::sleep(limits::POLL).await
                }
                _ => break,
            }
        }
        self.shared.released.notify_waiters();
    }

    async fn commit(
        &self,
        fence: Fence,
        event: Option<RawEvent>,
        effect: Effect,
    ) -> Result<Committed, CommitError> {
        self.shared
            .events
            .commit(Commit {
                channel: self.pass.channel.clone(),
                fence,
                events: event.into_iter().collect(),
                effects: vec![effect],
            })
            .await
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock()
}
