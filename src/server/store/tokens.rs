//! Bearer tokens. Only their hashes are stored.

use serde::{Deserialize, Serialize};

use super::{Store, args, json};
use crate::model::Hasher;
use crate::server::error::{Error, Result};
use crate::server::{input, now};
use crate::wire::{Caller, Role};

/// All that is known of a token, apart from its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub id: String,
    pub user: String,
    pub role: Role,
    pub created_at: i64,
    pub revoked_at: Option<i64>,
}

/// A secret is 256 random bits, so a slow hash would add nothing.
fn hash(secret: &str) -> String {
    Hasher::new().with("token").with(secret).finish()
}

fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(hex::encode(bytes))
}

impl Store {
    /// Returns the secret, which cannot be read again.
    pub async fn create_token(&self, user: &str, role: Role) -> Result<String> {
        input::name("a user", user)?;
        let secret = format!("tb_{}", random_hex::<32>()?);
        let token =
            Token { id: random_hex::<6>()?, user: user.into(), role, created_at: now(), revoked_at: None };
        let mut tx = self.write().await?;
        let insert = "INSERT INTO tokens VALUES ($1, $2, $3, $4)";
        tx.run(insert, args![&hash(&secret), &token.id, user, &json(&token)?]).await?;
        tx.commit().await?;
        Ok(secret)
    }

    /// By user, revoked ones too.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.read().await?.records("SELECT record FROM tokens ORDER BY user_name, id", args![]).await
    }

    /// Revokes the token with this id or secret, or every token of this user, and returns them.
    pub async fn revoke_tokens(&self, which: &str) -> Result<Vec<Token>> {
        let mut tx = self.write().await?;
        let select = "SELECT record FROM tokens WHERE id = $1 OR user_name = $1 OR hash = $2 ORDER BY id";
        let mut tokens: Vec<Token> = tx.records(select, args![which, &hash(which)]).await?;
        for token in &mut tokens {
            token.revoked_at.get_or_insert_with(now);
            tx.run("UPDATE tokens SET record = $2 WHERE id = $1", args![&token.id, &json(token)?]).await?;
        }
        tx.commit().await?;
        Ok(tokens)
    }

    pub(in crate::server) async fn caller(&self, secret: &str) -> Result<Option<Caller>> {
        let select = sqlx::query_scalar("SELECT record FROM tokens WHERE hash = $1").bind(hash(secret));
        let record: Option<String> = select.fetch_optional(&self.readers).await?;
        let token: Option<Token> = record.as_deref().map(serde_json::from_str).transpose()?;
        Ok(token
            .filter(|token| token.revoked_at.is_none())
            .map(|Token { user, role, .. }| Caller { user, role }))
    }
}
