//! Every send is seen, whatever its receiver, and any other type's method of that name works as before.

#![allow(clippy::all, clippy::pedantic, reason = "the odd forms are the point")]

use crate::support::quickly;
use flaky::{Server, Step, client};
use reqwest::{Client, Method, Request, RequestBuilder, Response};
use retry_runtime::{Report, observe, retry};
use std::cell::{Cell, RefCell};
use std::future::ready;
use std::ops::Deref;
use std::sync::{Arc, Mutex, RwLock};

struct Wrapper(Client);

impl Deref for Wrapper {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

struct Holder<T> {
    inner: T,
    list: Vec<T>,
}

fn holder<T>(make: impl Fn() -> T) -> Holder<T> {
    Holder { inner: make(), list: vec![make()] }
}

macro_rules! same {
    ($($code:tt)*) => { $($code)* };
}

struct World {
    http: Client,
    url: String,
    steps: Cell<usize>,
}

impl World {
    fn builder(&self) -> RequestBuilder {
        self.http.request(Method::POST, &self.url)
    }

    fn request(&self) -> Request {
        self.builder().build().unwrap()
    }

    /// An index that must be evaluated once.
    fn next(&self) -> usize {
        assert_eq!(self.steps.replace(1), 0);
        0
    }
}

async fn assert_seen(spelling: &str, call: impl AsyncFn(&World) -> reqwest::Result<Response>) {
    let server = Server::start().await;
    let world =
        World { http: client(), url: server.script("/", [Step::status(503)]), steps: Cell::new(0) };
    let (_, report): (_, Report) = quickly(call(&world)).await;
    assert_eq!((server.hits("/"), report.may_have_applied()), (1, true), "{spelling}");
    assert_eq!(report.attempts(), 1, "{spelling}");
}

/// Puts each spelling in each kind of place.
macro_rules! spellings {
    ($test:ident |$w:ident| $({ $($before:tt)* } => [$($send:tt)*])*) => {
        #[tokio::test]
        async fn $test() {$({
            #[retry(idempotent)]
            async fn plain($w: &World) -> reqwest::Result<Response> {
                $($before)*
                $($send)*.await
            }
            #[retry(idempotent)]
            async fn in_a_macro($w: &World) -> reqwest::Result<Response> {
                $($before)*
                tokio::select! { sent = async { $($send)*.await } => sent }
            }
            #[observe]
            async fn helper($w: &World) -> reqwest::Result<Response> {
                $($before)*
                if $w.url.is_empty() { unreachable!() }
                let pending = match 0 { _ => $($send)* };
                pending.await
            }
            #[retry(idempotent)]
            async fn in_a_helper(world: &World) -> reqwest::Result<Response> {
                helper(world).await
            }
            let spelling = stringify!($($send)*);
            assert_seen(spelling, plain).await;
            assert_seen(spelling, in_a_macro).await;
            assert_seen(spelling, in_a_helper).await;
        })*}
    };
}

spellings! { each_send_is_seen |w|
    { let r = w.builder(); } => [match w.url.get(..1) { Some(t) => r.bearer_auth(t), None => r }.send()]
    { let r = w.builder(); } => [if w.url.is_empty() { r.bearer_auth("") } else { r }.send()]
    { let r = w.builder(); } => [{ r }.send()]
    { let r = w.builder(); } => [loop { break r }.send()]
    { let r = w.builder(); } => [(r as RequestBuilder).send()]
    { let r = w.builder(); } => [same!(r).send()]
    {} => [same![w.builder()].send()]
    {} => [ready(w.builder()).await.send()]
    {} => [Box::new(w.builder()).send()]
    { let r = Box::new(w.builder()); } => [r.send()]
    { let r = Box::new(w.builder()); } => [(*r).send()]
    {} => [(*Box::new(w.builder())).send()]
    { let r = ((w.builder(),),); } => [r.0.0.send()]
    {} => [holder(|| w.builder()).inner.send()]
    { let makers = [World::builder]; } => [makers[w.next()](w).send()]
    {} => [RequestBuilder::send(w.builder())]
    { let r = w.builder(); } => [<reqwest::RequestBuilder>::send(r)]
    {} => [Some(w.builder()).map(reqwest::RequestBuilder::send).unwrap()]
}

spellings! { each_execute_is_seen |w|
    { let pool = [client()]; } => [pool[0].execute(w.request())]
    { let pool = vec![client()]; } => [pool[w.next()].execute(w.request())]
    {} => [holder(client).inner.execute(w.request())]
    {} => [holder(client).list[w.next()].execute(w.request())]
    { let http = Wrapper(client()); } => [http.execute(w.request())]
    { let http = &Arc::new(Wrapper(client())); } => [http.execute(w.request())]
    {} => [Wrapper(client()).execute(w.request())]
    { let http = Mutex::new(client()); } => [http.lock().unwrap().execute(w.request())]
    { let http = RwLock::new(Arc::new(client())); let guard = http.read().unwrap(); } => [guard.execute(w.request())]
    { let http = tokio::sync::Mutex::new(client()); } => [http.lock().await.execute(w.request())]
    { let http = RefCell::new(client()); } => [(*http.borrow()).execute(w.request())]
    {} => [same!(w.http).execute(w.request())]
    {} => [(&w.http).execute(holder(|| w.request()).inner)]
    {} => [match () { () => &w.http }.execute(*Box::new(w.request()))]
    {} => [w.http.execute(if w.url.is_empty() && false { unreachable!() } else { w.request() })]
    {} => [Client::execute(&w.http, w.request())]
}

#[derive(Default)]
struct Other(Vec<usize>);

impl Other {
    fn send(&mut self) -> &mut Vec<usize> {
        &mut self.0
    }

    async fn commit(&self) -> usize {
        self.0.len()
    }

    async fn execute(&self, number: usize) -> usize {
        self.0.len() + number
    }

    fn transaction<R>(&self, work: impl FnOnce(&[usize]) -> R) -> R {
        work(&self.0)
    }
}

#[tokio::test]
async fn other_types_methods_work_as_before() {
    /// It has an `execute` of its own, which must not be passed over.
    struct Signing(Client);
    impl Deref for Signing {
        type Target = Client;
        fn deref(&self) -> &Client {
            &self.0
        }
    }
    impl Signing {
        fn execute(&self, request: Request) -> usize {
            request.url().path().len()
        }
    }
    mod foreign {
        pub struct Client;
        pub struct RequestBuilder<T>(pub T);
        impl Client {
            pub fn execute(&mut self, number: usize) -> usize {
                number
            }
        }
        impl<T> RequestBuilder<T> {
            pub fn send(&self) -> &T {
                &self.0
            }
        }
    }

    #[retry(idempotent)]
    async fn call(w: &World) -> std::io::Result<[usize; 12]> {
        let (mut list, one, shared) =
            (vec![Other::default()], 1, || Arc::new(holder(Other::default)));
        list[w.next()].send().push(7);
        same!(list[0]).send().push(8);
        let (signing, moved) = (Arc::new(Signing(client())), String::from("abc"));
        let unawaited =
            tokio::time::timeout(std::time::Duration::MAX, shared().inner.execute(one)).await?;
        Ok([
            list[0].0.len(),
            shared().inner.commit().await,
            unawaited,
            same!(list[0]).execute(one).await,
            list[0].transaction(move |numbers| numbers.len() + moved.len()),
            Other::default().transaction(|numbers| numbers.len()),
            signing.execute(w.request()),
            Signing(client()).execute(w.request()),
            foreign::Client::execute(&mut foreign::Client, one),
            *foreign::RequestBuilder::send(&foreign::RequestBuilder(4)),
            same!(list[0]).send().len(),
            holder(|| foreign::Client).inner.execute(one),
        ])
    }
    let world = World { http: client(), url: "http://127.0.0.1/abc".into(), steps: Cell::new(0) };
    assert_eq!(call(&world).await.unwrap(), [2, 0, 1, 3, 5, 0, 4, 4, 1, 4, 2, 1]);
}
