//! Receipts: the first result of each write that carried a transaction id.

use uuid::Uuid;

use super::{Tx, args};
use crate::server::error::{Result, ensure};
use crate::server::now;
use crate::wire::code;

impl Tx {
    /// Takes the id for this request, or else returns the result that the same request had before.
    /// While another transaction holds the id, this waits to see whether that one commits.
    pub async fn claim(&mut self, user: &str, id: Uuid, request_hash: &str) -> Result<Option<String>> {
        let insert = "INSERT INTO receipts VALUES ($1, $2, $3, $4, '') ON CONFLICT DO NOTHING";
        if self.run(insert, args![user, &id.to_string(), request_hash, now()]).await? == 1 {
            return Ok(None);
        }
        let first = self.receipt(user, id).await?.filter(|(hash, _)| hash == request_hash);
        ensure!(
            first.is_some(),
            code::TRANSACTION_REUSED,
            "transaction {id} was used for another request; give each new request a new id"
        );
        Ok(first.map(|(_, result)| result))
    }

    pub async fn keep_result(&mut self, user: &str, id: Uuid, result: &str) -> Result<()> {
        let update = "UPDATE receipts SET result = $3 WHERE user_name = $1 AND id = $2";
        self.run(update, args![user, &id.to_string(), result]).await.map(drop)
    }

    /// The request's hash, and its result.
    pub async fn receipt(&mut self, user: &str, id: Uuid) -> Result<Option<(String, String)>> {
        let select = "SELECT request_hash, result FROM receipts WHERE user_name = $1 AND id = $2";
        Ok(self.rows(select, args![user, &id.to_string()]).await?.pop())
    }
}
