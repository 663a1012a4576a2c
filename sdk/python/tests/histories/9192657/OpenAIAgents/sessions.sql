BEGIN TRANSACTION;
CREATE TABLE agent_messages (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                session_id TEXT NOT NULL,
                message_data TEXT NOT NULL,
                created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                FOREIGN KEY (session_id) REFERENCES agent_sessions (session_id)
                    ON DELETE CASCADE
            );
INSERT INTO "agent_messages" VALUES(1,'s1','{"content": "one", "role": "user"}','2027-01-04 20:36:22');
INSERT INTO "agent_messages" VALUES(2,'s1','{"id": "rs_000006_0", "summary": [], "type": "reasoning", "encrypted_content": "4f4b502c54f3a21c8bedc9d64b0d3a89"}','2027-01-04 20:36:22');
INSERT INTO "agent_messages" VALUES(3,'s1','{"arguments": "{}", "call_id": "c00006x00", "name": "quote", "type": "function_call", "id": "fc_000006_1", "status": "completed", "provider_data": {"kernelframe": "user 0 fd57ea9d1e33470abb8aa2b6d4dc9a2b KERNEL (complete; replaces all earlier kernel state)\nlimits: flat_by=15:55 max_qty=20 mode=paper\nowner=desk\nturn=5\n"}}','2027-01-04 20:36:22');
INSERT INTO "agent_messages" VALUES(4,'s1','{"call_id": "c00006x00", "output": "4.83", "type": "function_call_output"}','2027-01-04 20:36:22');
INSERT INTO "agent_messages" VALUES(5,'s1','{"id": "rs_000007_0", "summary": [], "type": "reasoning", "encrypted_content": "4f4b502c54f3a21cc421fdc650a2b247"}','2027-01-04 20:36:22');
INSERT INTO "agent_messages" VALUES(6,'s1','{"id": "msg_000007_1", "content": [{"annotations": [], "text": "Noted.", "type": "output_text", "logprobs": []}], "role": "assistant", "status": "completed", "type": "message", "provider_data": {"kernelframe": "user 0 fd57ea9d1e33470abb8aa2b6d4dc9a2b KERNEL DELTA (unlisted fields unchanged)\nturn=6\n"}}','2027-01-04 20:36:22');
CREATE TABLE agent_sessions (
                session_id TEXT PRIMARY KEY,
                created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
                updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
            );
INSERT INTO "agent_sessions" VALUES('s1','2027-01-04 20:36:22','2027-01-04 20:36:22');
CREATE INDEX idx_agent_messages_session_id
            ON agent_messages (session_id, id)
        ;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('agent_messages',6);
COMMIT;
