SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA _seaway;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE _seaway.checkpoints (
    path text NOT NULL COLLATE pg_catalog."C",
    contents bytea NOT NULL
);
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/job/job-1/9/manifest.avro', '\xc301be257b36c100dec9066a6f620a6a6f622d31120a06020a746f706963066c6f671c0e08302f314108020274020e636f7079696e67086c6f61640a66696c657306637574010000000000000000000000020274040010626f756e64732030c8010210626f756e64732031ca010002382f6c616b652f5f7365617761792f6a6f622d312f352e7374616765641e2f6c616b652f352e70617271756574000000d5c9c48aba186d996c44002ceff4c30d53454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/job/job-1/10/manifest.avro', '\xc301be257b36c100dec9066a6f620a6a6f622d31140a06020a746f706963066c6f671c0e08302f314108020274020e636f7079696e67086c6f61640a66696c657306637574010000000000000000000000020274040010626f756e64732030c8010210626f756e64732031ca010002382f6c616b652f5f7365617761792f6a6f622d312f352e7374616765641e2f6c616b652f352e70617271756574000002382f6c616b652f5f7365617761792f6a6f622d312f352e7374616765641e2f6c616b652f352e7061727175657400cf2050e045e73bf57ca2ac5d88c6cdb253454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/_jobs/seaway/lost/coordinator.state/2/3/3', '\x78013bcc38b93667feb7e873727cc939a5c525a9450c6c2c4c1cd9a905254c6cf939292c1ce9f979a94c1cc5f9f9790c007cce0eba3c9a2a94fe0ebb42c5dc50a8f55f08cf53454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/_jobs/seaway/lost/coordinator.state/2/3/5', '\x78013bcc38b93667feb7e873727cc939a5c525a9454c6c5c2c6c1cd9a905254c6c79a9e51c1ce9f979a90c0c003fb00d10f96416c8bad889c9360030a879eff61153454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/_jobs/seaway/lost/events/2/3/3', '\x78013bcc38b93667feb7e873727cc939a5c525a9450c6c2c4c1cd9a905254c6cf939292c1ce9f979a94c1cc5f9f9790c007cce0eba3c9a2a94fe0ebb42c5dc50a8f55f08cf53454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/_jobs/seaway/lost/events/2/3/5', '\x78013bcc38b93667feb7e873727cc939a5c525a9454c6c5c2c6c1cd9a905254c6c79a9e51c1ce9f979a90c0c003fb00d10f96416c8bad889c9360030a879eff61153454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/_jobs/seaway/lost/restored/e0cae60316004ede87c8f10fe94fb5e3', '\x5b226261636b222c20225c7530306539225d67b68c7b4db194adfb166df59f10444253454157415931');
INSERT INTO _seaway.checkpoints (path, contents) VALUES ('seaway/_jobs/seaway/earlier/closed', '\x31');
ALTER TABLE ONLY _seaway.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (path);
