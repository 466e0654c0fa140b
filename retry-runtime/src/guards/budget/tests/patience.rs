use super::super::health::Health;
use super::super::patience::{Outlook, Patience, Turn};
use super::{at, first, ms, retry};

/// Its slack is 2,000.
fn patience(held: u64) -> Patience {
    Patience {
        began: at(0),
        due: at(1000),
        held: ms(held),
        last_retry: at(10_000),
        end: at(60_000),
    }
}

fn down_since(sent: u64) -> Health {
    let mut health = Health::new(first(0, 0));
    (0..8).for_each(|_| health.failed(retry(sent, sent), false));
    health
}

fn outlook(health: &Health) -> Outlook<'_> {
    Outlook { health, is_full: false, served: None, last_sent: at(0) }
}

#[test]
fn a_call_is_held_for_its_slack_or_while_the_line_is_served() {
    let health = Health::new(first(0, 0));
    let served = |time| Outlook { served: Some(at(time)), ..outlook(&health) };
    assert_eq!(patience(0).turn(at(1000), &outlook(&health)), Turn::AskAt(at(1500)));
    assert_eq!(patience(0).turn(at(2900), &outlook(&health)), Turn::AskAt(at(3000)));
    assert_eq!(patience(500).turn(at(2500), &outlook(&health)), Turn::Go);
    assert_eq!(patience(0).turn(at(3000), &served(999)), Turn::Go);
    assert_eq!(patience(0).turn(at(3000), &served(1000)), Turn::AskAt(at(3500)));
    assert_eq!(patience(0).turn(at(21_000), &served(21_000)), Turn::AskAt(at(26_000)));
}

#[test]
fn while_the_server_is_down_it_goes_only_if_nobody_else_will() {
    let mut health = down_since(5000);
    assert_eq!(patience(0).turn(at(11_000), &outlook(&health)), Turn::AskAt(at(11_500)));
    let probed = Outlook { last_sent: at(10_000), ..outlook(&health) };
    assert_eq!(patience(0).turn(at(12_000), &probed), Turn::AskAt(at(12_500)));
    // First attempts have stopped by 12,000.
    health.failed(first(0, 2000), false);
    assert_eq!(patience(0).turn(at(12_000), &outlook(&health)), Turn::Go);
    health.failed(first(0, 6000), false);
    assert_eq!(patience(0).turn(at(12_000), &outlook(&health)), Turn::AskAt(at(12_500)));
    assert_eq!(patience(0).turn(at(14_000), &outlook(&health)), Turn::Go);
}

#[test]
fn it_gives_up_once_its_last_retry_would_have_failed() {
    let (early, late) = (down_since(9999), down_since(10_000));
    assert_eq!(patience(0).turn(at(10_000), &outlook(&late)), Turn::GiveUp);
    assert!(patience(1).is_spent(&late));
    assert!(!patience(0).is_spent(&late) && !patience(1).is_spent(&early));
}
