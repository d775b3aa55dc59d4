//! What happens to one reviewer's requests on their way.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::arena::Arena;
use crate::service::proxy::{Reply, Request};
use crate::service::team::ADMIN;
use crate::support::take_all;

/// Switches off one of the product's guards from outside, to show that the audit notices.
#[derive(Clone, Copy, Debug)]
pub enum Sabotage {
    /// Binds a merge or a rebase to whatever the tips are when it arrives.
    Rebind,
    StripId,
    /// Gives a write the answer of an earlier one, and does not deliver it.
    Acknowledge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Once,
    Never,
    Twice,
    AheadOfTheResend,
    AfterTheVerdict,
    WhileTheServerIsKilled,
}

/// What the client meets once its write has had its delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Answer,
    HangUp,
    GatewayTimeout,
    ClientKilled,
    ServerKilled,
}

/// When a rival moves what the review is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rival {
    Never,
    DuringTheReview,
    BeforeTheDelivery,
    AfterTheDelivery,
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub delivery: Delivery,
    pub ending: Ending,
    pub rival: Rival,
}

fn weighted<T: Copy>(rng: &mut Rng, options: &[(usize, T)]) -> T {
    rng.choice(Vec::from_iter(options.iter().flat_map(|&(weight, it)| std::iter::repeat_n(it, weight))))
        .unwrap()
}

impl Fault {
    /// With neither a receipt nor a binding that it uses up, nothing can keep a write that the
    /// network itself repeats from applying twice. Such a write is not `repeatable`.
    pub fn draw(rng: &mut Rng, repeatable: bool) -> Self {
        let deliveries = [
            (8, Delivery::Once),
            (3, Delivery::Never),
            (4 * usize::from(repeatable), Delivery::Twice),
            (2, Delivery::AheadOfTheResend),
            (2, Delivery::AfterTheVerdict),
            (1, Delivery::WhileTheServerIsKilled),
        ];
        let delivery = weighted(rng, &deliveries);
        let answerable = matches!(delivery, Delivery::Once | Delivery::Twice);
        let endings = [
            (8 * usize::from(answerable), Ending::Answer),
            (4, Ending::HangUp),
            (4, Ending::GatewayTimeout),
            (3, Ending::ClientKilled),
            (1, Ending::ServerKilled),
        ];
        let rivals = [
            (5, Rival::Never),
            (1, Rival::DuringTheReview),
            (2, Rival::BeforeTheDelivery),
            (3, Rival::AfterTheDelivery),
        ];
        Self { delivery, ending: weighted(rng, &endings), rival: weighted(rng, &rivals) }
    }
}

pub struct Network {
    arena: Arc<Arena>,
    sabotage: Option<Sabotage>,
    rng: Mutex<Rng>,
    /// The write that is still on its way, and when it will arrive.
    late: Mutex<Option<(Delivery, Request)>>,
    acknowledgements: Mutex<HashMap<String, Vec<u8>>>,
}

impl Network {
    pub fn new(arena: &Arc<Arena>, sabotage: Option<Sabotage>, rng: Rng) -> Arc<Self> {
        let (late, acknowledgements) = Default::default();
        Arc::new(Self { arena: arena.clone(), sabotage, rng: Mutex::new(rng), late, acknowledgements })
    }

    /// Carries every request but a review's first write, and fails a few of each kind.
    pub fn carry(&self, request: &Request) -> Reply {
        if request.method != "GET" {
            self.deliver_late(|when| when == Delivery::AheadOfTheResend);
        }
        let draw = self.rng.lock().unwrap().u8(..100);
        let (what, reply) = match draw {
            0 => ("dropped", Reply::hang_up()),
            1 => ("answered 503", Reply::status(503)),
            _ => return self.deliver(request),
        };
        self.arena.count(format!("reads and resends: {what}"));
        reply
    }

    /// Carries a review's first write. `rival` moves what it is bound to.
    pub fn disturb(
        &self,
        request: &Request,
        fault: Fault,
        client: &OnceLock<Pid>,
        rival: impl Fn(),
    ) -> Reply {
        let Fault { delivery, ending, .. } = fault;
        self.arena.count(format!("delivery: {delivery:?}"));
        self.arena.count(format!("ending: {ending:?}"));
        (fault.rival == Rival::BeforeTheDelivery).then(&rival);
        let mut answer = Reply::hang_up();
        match delivery {
            Delivery::Once | Delivery::Twice => answer = self.deliver(request),
            Delivery::Never => {}
            Delivery::AheadOfTheResend | Delivery::AfterTheVerdict => {
                *self.late.lock().unwrap() = Some((delivery, request.clone()));
            }
            Delivery::WhileTheServerIsKilled => std::thread::scope(|scope| {
                let pause = Duration::from_micros(self.rng.lock().unwrap().u64(..4000));
                scope.spawn(|| self.deliver(request));
                std::thread::sleep(pause);
                self.arena.team().server.restart();
            }),
        }
        (fault.rival == Rival::AfterTheDelivery).then(&rival);
        if delivery == Delivery::Twice {
            let second = self.deliver(request);
            // Only a receipt lets a server answer the copy as it did the original.
            if self.arena.team().server.receipts {
                answer = second;
            }
        }
        match ending {
            Ending::Answer => return answer,
            Ending::GatewayTimeout => return Reply::status(504),
            Ending::HangUp => {}
            Ending::ClientKilled => kill_process(*client.wait(), Signal::KILL).unwrap(),
            Ending::ServerKilled => self.arena.team().server.restart(),
        }
        Reply::hang_up()
    }

    /// Whether there was such a write on its way.
    pub fn deliver_late(&self, is_due: impl Fn(Delivery) -> bool) -> bool {
        let late = self.late.lock().unwrap().take_if(|(when, _)| is_due(*when));
        late.map(|(_, request)| self.deliver(&request)).is_some()
    }

    fn deliver(&self, request: &Request) -> Reply {
        let mut request = Request { upstream: self.arena.team().server.address(), ..request.clone() };
        let forward = |request: &Request| request.try_forward().unwrap_or_else(|_| Reply::hang_up());
        let (Some(sabotage), Ok(mut body)) = (self.sabotage, serde_json::from_str::<Value>(&request.body))
        else {
            return forward(&request);
        };
        match sabotage {
            Sabotage::Rebind => self.rebind(&request.target, &mut body),
            Sabotage::StripId => body["transaction_id"] = Value::Null,
            Sabotage::Acknowledge => {
                let mut earlier = self.acknowledgements.lock().unwrap();
                return Reply(
                    earlier.entry(request.target.clone()).or_insert_with(|| forward(&request).0).clone(),
                );
            }
        }
        request.body = body.to_string();
        forward(&request)
    }

    fn rebind(&self, target: &str, body: &mut Value) {
        let Some(route @ ("merge" | "rebase")) = target.rsplit('/').next() else { return };
        let query =
            ["source", "target", "style"].map(|name| Some(format!("{name}={}", body[name].as_str()?)));
        let query = Vec::from_iter(query.into_iter().flatten()).join("&");
        let now = self.arena.team().get(ADMIN, &format!("/{route}?{query}"));
        for tip in ["source_tip", "target_tip"] {
            body[tip] = now["bound"][tip].clone();
        }
        if body["preview_hash"] != now["preview_hash"] {
            body["preview_hash"] = now["preview_hash"].clone();
            body["resolution"] = json!({"decisions": take_all(&now, "ours")["decisions"]});
        }
    }
}
