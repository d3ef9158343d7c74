//! Measures an app's data at 50,000 documents against 5,000, and what a busy app costs the rest of
//! the server.

use futures_util::future::join_all;
use reqwest::Method;

use crate::growth::{FLAT, Figure, Figures, LINEAR, compare, medians};
use crate::measure::*;
use crate::support::*;

const NO_LIMITS: &str = "
    [limits]\ntransfers_per_minute = 0\nuploads_per_minute = 0\n
    [data]\ndocuments = 0\nsize_mb = 0\nvisitor_writes_per_minute = 0\nwrites_per_minute = 0\n
    [preview]\nvisitor_requests_per_minute = 0\nrequests_per_minute = 0";
const CROWD: usize = 200;

/// A published app with orders in it, and a clerk who sees them all.
struct Shop {
    kiln: Kiln,
    app: PublishedApp,
    clerk: Visitor,
    size: usize,
}

pub async fn run() {
    let usual = Shop::open(5000).await;
    let large = Shop::open(50_000).await;

    let queries = medians(async || [usual.queries().await, large.queries().await]).await;
    compare(queries, "50,000 documents", "5,000");
    let transfers =
        medians(async || [usual.transfers(1000).await, usual.transfers(10_000).await]).await;
    compare(transfers, "10,000 rows", "1,000");

    large.files().await;
    large.watchers().await;
    large.neighbours().await;
}

fn rule() -> Value {
    let fields = json!({
        "code": "text", "customer": "text", "note": "text", "amount": "number", "due": "date",
        "status": {"type": ["open", "sent", "paid"], "default": "open"}, "invoice": "file?",
    });
    json!({"read": ["field:customer", "role:clerk"], "fields": fields, "unique": ["code"]})
}

fn orders_csv(count: usize) -> String {
    let mut csv = "code,customer,note,amount,due,status\n".to_owned();
    for n in 0..count {
        let status = ["open", "sent", "paid"][n % 3];
        // Each customer has 50 orders, whatever the size.
        let customer = n % (count / 50);
        let day = n % 28 + 1;
        csv += &format!(
            "c{n},c{customer}@example.com,Crème brûlée no{n}x,{}.25,2027-02-{day:02},{status}\n",
            n % 977
        );
    }
    csv
}

async fn succeed(request: reqwest::RequestBuilder) {
    let response = request.send().await.unwrap().error_for_status().unwrap();
    response.bytes().await.unwrap();
}

impl Shop {
    async fn open(size: usize) -> Self {
        let kiln = Kiln::without_browser(NO_LIMITS, []).await;
        let app = kiln
            .publish_app(
                "Shop",
                "members",
                json!({"orders": rule(), "spare": rule()}),
            )
            .await;
        succeed(
            kiln.api(Method::POST, &app.path("/data/site/orders/import"))
                .body(orders_csv(size)),
        )
        .await;

        kiln.give_roles(&app.project, "owner@example.com", &["clerk"])
            .await;
        let clerk = kiln.owner().enter(&app.site).await;
        Self {
            kiln,
            app,
            clerk,
            size,
        }
    }

    fn order(&self) -> Value {
        let code = format!("{:?}", std::time::SystemTime::now());
        json!({"code": code, "customer": "", "note": "", "amount": 1, "due": "2027-03-01"})
    }

    async fn queries(&self) -> Figures {
        let customer = self
            .kiln
            .member("c7@example.com")
            .await
            .enter(&self.app.site)
            .await;
        let get = async |visitor: &Visitor, path: &str| {
            let path = format!("/_data/orders{path}");
            median(5, async |_| {
                timed(succeed(visitor.request(Method::GET, &path))).await
            })
            .await
        };

        let clerk = &self.clerk;
        let search = format!("?search=brulee no{}x", self.size / 2);
        let create = median(5, async |_| {
            timed(clerk.create("orders", self.order())).await
        })
        .await;
        vec![
            Figure::millis("a page, in order", get(clerk, "?order=-due").await, FLAT),
            Figure::millis(
                "a filtered page",
                get(clerk, r#"?where={"status":"paid"}"#).await,
                FLAT,
            ),
            Figure::millis("one person's own", get(&customer, "").await, FLAT),
            Figure::millis(
                "one person's own, in order",
                get(&customer, "?order=due").await,
                FLAT,
            ),
            Figure::millis("a search with one match", get(clerk, &search).await, LINEAR),
            Figure::millis("a count", get(clerk, "/_summary").await, LINEAR),
            Figure::millis(
                "sums by group",
                get(clerk, "/_summary?groupBy=status&sum=amount").await,
                LINEAR,
            ),
            Figure::millis("a write under `unique`", create, FLAT),
        ]
    }

    async fn transfers(&self, rows: usize) -> Figures {
        let spare = |method, rest: &str| {
            self.kiln
                .api(method, &self.app.path(&format!("/data/site/spare{rest}")))
        };
        let forget_changes = async || {
            let overview = self.kiln.get(&self.app.path("/data/site")).await;
            for change in overview["undoable"].as_array().unwrap() {
                if change["collection"] == "spare" {
                    succeed(spare(
                        Method::DELETE,
                        &format!("/changes/{}", text(&change["id"])),
                    ))
                    .await;
                }
            }
        };

        let from_csv = timed(succeed(
            spare(Method::POST, "/import").body(orders_csv(rows)),
        ))
        .await;
        let to_csv = timed(succeed(spare(Method::GET, "/export?format=csv"))).await;
        let to_xlsx = timed(succeed(spare(Method::GET, "/export?format=xlsx"))).await;

        let export = spare(Method::GET, "/export?format=xlsx")
            .send()
            .await
            .unwrap();
        let workbook = export.bytes().await.unwrap();
        let emptying = timed(succeed(spare(Method::DELETE, ""))).await;
        forget_changes().await;

        let from_xlsx = timed(succeed(spare(Method::POST, "/import").body(workbook))).await;
        succeed(spare(Method::DELETE, "")).await;
        forget_changes().await;

        vec![
            Figure::millis("importing CSV", from_csv, LINEAR),
            Figure::millis("importing xlsx", from_xlsx, LINEAR),
            Figure::millis("exporting CSV", to_csv, LINEAR),
            Figure::millis("exporting xlsx", to_xlsx, LINEAR),
            Figure::millis("emptying them", emptying, LINEAR),
        ]
    }

    async fn files(&self) {
        let transfer = async |size: usize| {
            // Each file differs from all others, or its pieces would be stored already.
            let bytes = self.order().to_string().repeat(size / 100).into_bytes()[..size].to_vec();
            let mut order = self.order();
            let up =
                timed(async { order["invoice"] = json!(self.clerk.upload("a.pdf", bytes).await) })
                    .await;

            let path = format!("orders/{}", self.clerk.create("orders", order).await);
            let down = timed(succeed(
                self.clerk
                    .request(Method::GET, &format!("/_data/{path}/invoice")),
            ))
            .await;
            self.clerk.status(&format!("DELETE {path}")).await;
            vec![
                Figure::millis("uploading it", up, LINEAR),
                Figure::millis("downloading it", down, LINEAR),
            ]
        };

        let figures =
            medians(async || [transfer(2_500_000).await, transfer(25_000_000).await]).await;
        compare(figures, "A file of 25 MB", "2.5 MB");
    }

    /// Measures the time from a write until the last watcher has it.
    async fn watchers(&self) {
        let deliver = async |count: usize| {
            let mut tabs = join_all((0..count).map(|_| self.clerk.follow(""))).await;
            let time = median(9, async |_| {
                timed(async {
                    let id = self.clerk.create("orders", self.order()).await;
                    for tab in &mut tabs {
                        tab.until(|event| event["id"] == id).await;
                    }
                })
                .await
            })
            .await;
            vec![Figure::millis(
                "a change, to the last of them",
                time,
                LINEAR,
            )]
        };

        compare(
            [deliver(CROWD / 10).await, deliver(CROWD).await],
            "200 watchers",
            "20",
        );
    }

    /// Measures the API and another app while 200 members search this one at once.
    async fn neighbours(&self) {
        let other = self.kiln.publish_app("Other", "members", json!({})).await;
        let neighbour = self.kiln.owner().enter(&other.site).await;
        let mut slowest = [0.0_f64; 3];

        let searches = (0..CROWD).map(|_| {
            succeed(
                self.clerk
                    .request(Method::GET, "/_data/orders?search=nothing"),
            )
        });
        let mut crowd = std::pin::pin!(timed(join_all(searches)));
        let probing = async {
            loop {
                let times = [
                    timed(self.kiln.get("/projects")).await,
                    timed(succeed(neighbour.request(Method::GET, "/_data/tasks"))).await,
                    timed(succeed(
                        http().get(format!("http://{}/readyz", self.kiln.address)),
                    ))
                    .await,
                ];
                for (slowest, time) in slowest.iter_mut().zip(times) {
                    *slowest = slowest.max(time);
                }
            }
        };
        let busy = tokio::select! {
            busy = &mut crowd => busy,
            () = probing => unreachable!("it never ends"),
        };

        for (what, time) in ["the API", "another app's list", "/readyz"]
            .into_iter()
            .zip(slowest)
        {
            row(
                &format!("While 200 members search 50,000 documents: the slowest answer of {what}"),
                &format!("{time:.0} ms"),
                &format!("The busy app's own, {busy:.0} ms"),
                time / busy,
                Target::AtMost(0.1),
            );
        }
    }
}
