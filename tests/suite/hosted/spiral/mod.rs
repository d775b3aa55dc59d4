//! The Spiral backend, through the real binary.

pub mod catalog;
mod merging;
mod reading;
mod recovery;
mod routes;

use self::catalog::Catalog;
use super::host::User;

const MERGE: [&str; 2] = ["merge", "topic"];

/// `main` and `topic` have each changed something else.
fn diverged() -> User<Catalog> {
    let mut catalog = Catalog::new();
    catalog.commit("main", "Start", |tree| {
        for path in ["sales/orders", "sales/orders/by_day", "sales/refunds", "stock", "users"] {
            tree.put(path);
        }
    });
    catalog.fork("topic");
    catalog.commit("main", "Load users", |tree| tree.put("users"));
    catalog.commit("topic", "Load orders", |tree| tree.put("sales/orders/by_day"));
    User::of(catalog)
}

/// Both have also changed `sales/orders`.
pub fn conflicted() -> User<Catalog> {
    let user = diverged();
    for branch in ["main", "topic"] {
        user.host.with(|it| it.commit(branch, "Fix orders", |tree| tree.put("sales/orders")));
    }
    user
}

fn head(user: &User<Catalog>, branch: &str) -> String {
    user.host.with(|it| it.head(branch)).to_string()
}
