//! What `hedge` does to the slowest answers and to the load, on a paused clock.

use retry_runtime::retrying;
use storm_model::tails::{SCENARIOS, Server};

/// Each gives the most that a percentile may be of the one without hedging, and the most extra requests.
macro_rules! scenarios {
    ($($name:ident: $index:literal => $most:expr;)*) => {$(
        #[tokio::test(start_paused = true)]
        async fn $name() {
            let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
            let server = || Server::new(SCENARIOS[$index], 20_000, seed);
            let none = server().run(|server, call| server.answer(call)).await;
            let hedged = server().run(|server, call: u32| {
                retrying!(hedge, idempotent, async move || server.answer(call).await)
            }).await;
            let most: [f64; 3] = $most;
            assert!(
                hedged[0] <= none[0] * most[0] && hedged[1] <= none[1] * most[1] && hedged[2] <= most[2],
                "{none:.1?} became {hedged:.1?}"
            );
        }
    )*};
}

const THIRD: f64 = 1.0 / 3.0;

scenarios! {
    some_are_ten_times_slower: 0 => [THIRD, THIRD, 10.0];
    some_stall: 1 => [0.1, 0.1, 6.0];
    no_tail: 2 => [1.1, 1.1, 1.0];
    some_calls_are_big: 3 => [1.1, 1.1, 2.0];
    all_become_slower: 4 => [1.1, 1.1, 2.0];
    busy: 5 => [THIRD, 1.0, 6.0];
    very_busy: 6 => [1.5, 2.0, 5.0];
}
