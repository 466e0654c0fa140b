#![expect(dead_code, reason = "its `main` calls a server of the reader's")]

use crate::{Server, Step, client, quickly, seconds, throttled};

printed!("Tutorial");

#[tokio::test]
async fn a_get_is_retried_as_it_says() {
    let (server, http) = (Server::start().await, client());
    let api = server.url("");
    server.script("/users/1", [Step::reset(), throttled(), Step::ok(r#"{"name":"Ada"}"#)]);
    let (result, report) = quickly(user(&http, &api, 1)).await;
    assert!(result.unwrap().name == "Ada" && matches!(seconds(&report)[..], [0, 20..=22]));
    server.script("/users/2", [Step::status(503)]);
    let waits = seconds(&quickly(user(&http, &api, 2)).await.1);
    assert!(matches!(waits[..], [0, 1, 2..4, 4..8]), "{waits:?}");
    assert_eq!(quickly(user(&http, &api, 404)).await.1.attempts(), 1);

    server.script("/status", [Step::hang(), Step::ok("up")]);
    assert_eq!(quickly(status(&http, &api)).await.0.unwrap(), "up");

    server.script("/invoices/1", [Step::status(503), throttled(), Step::status(401).body("who?")]);
    let (result, report) = quickly(invoice(&http, &api, 1)).await;
    assert_eq!(result.unwrap_err().to_string(), "401 Unauthorized: who?");
    assert!(matches!(seconds(&report)[..], [0, 20..=22]));
}

#[tokio::test]
async fn the_customer_is_told_the_truth() {
    let lost = || Step::reset().charging();
    for (steps, told, charges) in [
        (vec![lost(), Step::ok("").charging()], "paid", 1),
        (vec![lost()], "we are checking your payment", 1),
        (vec![Step::status(402)], "not paid", 0),
    ] {
        let (server, order) = (Server::start().await, Order { id: "order-1".into(), cents: 5 });
        server.script("/charges", steps);
        assert_eq!(quickly(checkout(&client(), &server.url(""), &order)).await.0, told);
        assert_eq!(server.charges(&serde_json::to_string(&order).unwrap()), charges);
    }
}
