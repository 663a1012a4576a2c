BEGIN TRANSACTION;
CREATE TABLE app_states (
    app_name TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    update_time REAL NOT NULL
);
CREATE TABLE events (
    id TEXT NOT NULL,
    app_name TEXT NOT NULL,
    user_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    invocation_id TEXT NOT NULL,
    timestamp REAL NOT NULL,
    event_data TEXT NOT NULL,
    PRIMARY KEY (app_name, user_id, session_id, id),
    FOREIGN KEY (app_name, user_id, session_id) REFERENCES sessions(app_name, user_id, id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES('f3129c7a-89a8-40dc-a13e-f2d5a1321afd','desk','u1','s1','e-c3360895-d0fd-49e0-bcec-1881eb141046',1.79909498278428912161e+09,'{"content":{"parts":[{"text":"one"}],"role":"user"},"id":"f3129c7a-89a8-40dc-a13e-f2d5a1321afd","invocation_id":"e-c3360895-d0fd-49e0-bcec-1881eb141046","author":"user","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1799094982.7842891}');
INSERT INTO "events" VALUES('7ceb0578-0727-4560-b5c1-3385e004f1cb','desk','u1','s1','e-c3360895-d0fd-49e0-bcec-1881eb141046',1.79909498288576531407e+09,'{"model_version":"claude-opus-5-5","content":{"parts":[{"text":"Thought 6: weigh the state, then act.","thought":true,"thought_signature":"ZWM0ZjgwNWZiOWEyOGQ2NzU3NzFjYTA2MmQxMThkYWU="},{"function_call":{"id":"c00006x00","args":{},"name":"quote"}}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"cached_content_token_count":0,"candidates_token_count":13,"prompt_token_count":5202,"total_token_count":5215},"cache_creation_token_count":5202,"id":"7ceb0578-0727-4560-b5c1-3385e004f1cb","invocation_id":"e-c3360895-d0fd-49e0-bcec-1881eb141046","author":"desk","actions":{"state_delta":{"kernelframe:frame":{"text":"KERNEL (complete; replaces all earlier kernel state)\nlimits: flat_by=15:55 max_qty=20 mode=paper\nowner=desk\nturn=5\n","form":"user","before":0,"conversation":"","id":"ea8756751d9d4052b7dc06742e694c50"}},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":"desk@1"},"long_running_tool_ids":[],"timestamp":1799094982.8857653}');
INSERT INTO "events" VALUES('bde8e4a8-b228-4833-aa7b-8a6538fa8527','desk','u1','s1','e-c3360895-d0fd-49e0-bcec-1881eb141046',1.79909498290899086004e+09,'{"content":{"parts":[{"function_response":{"id":"c00006x00","name":"quote","response":{"result":"4.83"}}}],"role":"user"},"id":"bde8e4a8-b228-4833-aa7b-8a6538fa8527","invocation_id":"e-c3360895-d0fd-49e0-bcec-1881eb141046","author":"desk","actions":{"state_delta":{},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":"desk@1"},"timestamp":1799094982.9089909}');
INSERT INTO "events" VALUES('712b295f-08fd-434d-b2a0-03a0c472e2bd','desk','u1','s1','e-c3360895-d0fd-49e0-bcec-1881eb141046',1.79909498294543933869e+09,'{"model_version":"claude-opus-5-5","content":{"parts":[{"text":"Thought 7: weigh the state, then act.","thought":true,"thought_signature":"YzU2MmI4YTYwZGNkNzdmZTA0NmNiYjdkY2QyMmVmZDk="},{"text":"Noted."}],"role":"model"},"finish_reason":"STOP","usage_metadata":{"cached_content_token_count":5202,"candidates_token_count":14,"prompt_token_count":5231,"total_token_count":5245},"cache_creation_token_count":29,"id":"712b295f-08fd-434d-b2a0-03a0c472e2bd","invocation_id":"e-c3360895-d0fd-49e0-bcec-1881eb141046","author":"desk","actions":{"state_delta":{"kernelframe:frame":{"text":"KERNEL DELTA (unlisted fields unchanged)\nturn=6\n","form":"user","before":0,"conversation":"","id":"4105ed4bdbc34d5fb8c8ba0d44c51224"}},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":"desk@1"},"timestamp":1799094982.9454393}');
CREATE TABLE sessions (
    app_name TEXT NOT NULL,
    user_id TEXT NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    create_time REAL NOT NULL,
    update_time REAL NOT NULL,
    PRIMARY KEY (app_name, user_id, id)
);
INSERT INTO "sessions" VALUES('desk','u1','s1','{"kernelframe:frame":{"text":"KERNEL DELTA (unlisted fields unchanged)\nturn=6\n","form":"user","before":0,"conversation":"","id":"4105ed4bdbc34d5fb8c8ba0d44c51224"}}',1.79909498257906293868e+09,1.79909498294543933869e+09);
CREATE TABLE user_states (
    app_name TEXT NOT NULL,
    user_id TEXT NOT NULL,
    state TEXT NOT NULL,
    update_time REAL NOT NULL,
    PRIMARY KEY (app_name, user_id)
);
COMMIT;
