/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_cursors` (
  `target` char(16) COLLATE utf8mb4_bin NOT NULL,
  `reader` char(16) COLLATE utf8mb4_bin NOT NULL,
  `place` longtext COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`target`,`reader`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_seaway_cursors` VALUES ('55ad6283bbc85223','42f18cc68a571839','mark');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_dead_letters` (
  `number` bigint NOT NULL AUTO_INCREMENT,
  `pipeline` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `table_id` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `job` text COLLATE utf8mb4_bin NOT NULL,
  `origin` text COLLATE utf8mb4_bin NOT NULL,
  `operation` varchar(16) COLLATE utf8mb4_bin NOT NULL,
  `row_key` longtext COLLATE utf8mb4_bin NOT NULL,
  `row_values` longtext COLLATE utf8mb4_bin NOT NULL,
  `reason` text COLLATE utf8mb4_bin NOT NULL,
  `set_aside_at` datetime(6) NOT NULL,
  PRIMARY KEY (`number`),
  KEY `pipeline` (`pipeline`,`table_id`)
) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_seaway_dead_letters` VALUES (1,'stream1-1','e5b9e4d4ecf2488f','stream','items','insert','{\"id\": \"9\"}','{\"id\": \"9\", \"label\": \"é\"}','It does not fit.','2026-12-30 11:36:21.280740');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_positions` (
  `pipeline` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `format` int NOT NULL,
  `job` text COLLATE utf8mb4_bin NOT NULL,
  `epoch` bigint NOT NULL,
  `place` longtext COLLATE utf8mb4_bin,
  `place_id` char(16) COLLATE utf8mb4_bin DEFAULT NULL,
  `last_write` bigint NOT NULL DEFAULT '0',
  `released` tinyint(1) NOT NULL DEFAULT '0',
  `statements_run` longtext COLLATE utf8mb4_bin,
  PRIMARY KEY (`pipeline`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_seaway_positions` VALUES ('copy1-1',1,'copy',5,NULL,NULL,1798630581,1,NULL),('stream1-1',1,'stream',5,'{\"topic_id\":\"topic\",\"log_id\":\"log\",\"offset\":16,\"sequence\":8,\"position\":\"0/1A\",\"turn\":4}','4ad582c602ac90db',1798630581,0,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_splits` (
  `pipeline` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `table_id` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `number` int NOT NULL,
  `load_id` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `bounds` longtext COLLATE utf8mb4_bin NOT NULL,
  `estimated_bytes` bigint NOT NULL,
  `loaded` bigint DEFAULT NULL,
  PRIMARY KEY (`pipeline`,`table_id`,`number`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_seaway_splits` VALUES ('stream1-1','a2cff70f63f140c4',0,'load','bounds 0',100,2),('stream1-1','a2cff70f63f140c4',1,'load','bounds 1',101,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_staged` (
  `pipeline` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `table_id` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `split` int NOT NULL,
  `batch` int NOT NULL,
  `piece` int NOT NULL,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`pipeline`,`table_id`,`split`,`batch`,`piece`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_tables` (
  `pipeline` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `table_id` varchar(191) COLLATE utf8mb4_bin NOT NULL,
  `state` longtext COLLATE utf8mb4_bin NOT NULL,
  `target` char(16) COLLATE utf8mb4_bin DEFAULT NULL,
  `tenancy` longtext COLLATE utf8mb4_bin,
  PRIMARY KEY (`pipeline`,`table_id`),
  KEY `target` (`target`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_seaway_tables` VALUES ('copy1-1','55ad6283bbc85223','{\"generation\":1,\"phase\":\"done\",\"load_id\":\"load\",\"storage\":\"files\",\"cut\":\"cut\",\"horizon\":\"mark\",\"rows_copied\":2}','55ad6283bbc85223','{\"origin\": \"endpoint increments\", \"schema_version\": \"9a8db09f164a6ab0\", \"created_columns\": [\"id\", \"label\"], \"appending\": false, \"shareable\": true, \"generation\": 1, \"settled\": true, \"created_indexes\": [\"PRIMARY\"], \"staged\": false, \"checksum\": null, \"altered\": \"\"}'),('stream1-1','595f60b8659b1b59','{\"generation\":1,\"phase\":\"paused\",\"load_id\":\"other load\",\"storage\":\"other files\",\"cut\":\"7:9:8@10:11\",\"exact\":false,\"horizon\":\"0/3C\",\"rows_copied\":12,\"problem\":{\"cause\":\"Why.\",\"fix\":\"How.\"},\"cuts\":{\"part\":\"its cut\"},\"cursor\":{\"topic_id\":\"topic\",\"log_id\":\"log\",\"offset\":6,\"sequence\":3,\"position\":\"0/1A\",\"turn\":4},\"pending\":{\"kind\":\"alter\",\"cause\":\"why\",\"after\":{\"id\":\"new\",\"name\":\"new\",\"columns\":[{\"name\":\"id\",\"type\":\"bigint\",\"id\":1,\"nullable\":false},{\"name\":\"label\",\"id\":2}],\"key\":[\"id\"],\"key_is_enforced\":true,\"primary_key\":[\"id\"],\"full_images\":true,\"version\":\"1\"},\"kept\":{\"a\":\"b\"},\"fills\":{\"c\":null},\"cut\":\"c\"},\"origin\":{\"table\":{\"id\":\"old\",\"name\":\"old\",\"columns\":[{\"name\":\"id\",\"type\":\"bigint\",\"id\":1,\"nullable\":false},{\"name\":\"label\",\"id\":2}],\"key\":[\"id\"],\"key_is_enforced\":true,\"primary_key\":[\"id\"],\"full_images\":true,\"version\":\"1\"},\"generation\":2,\"lineage\":\"old@1\",\"alterations\":1},\"recipe\":\"recipe\",\"lacks_rows\":true,\"replaced\":13}','595f60b8659b1b59','{\"origin\": \"endpoint paused\", \"schema_version\": \"9a8db09f164a6ab0\", \"created_columns\": [\"id\", \"label\"], \"appending\": false, \"shareable\": false, \"generation\": 1, \"settled\": true, \"created_indexes\": [\"PRIMARY\"], \"staged\": false, \"checksum\": null, \"altered\": \"\"}'),('stream1-1','a2cff70f63f140c4','{\"generation\":1,\"phase\":\"copying\",\"load_id\":\"load\",\"storage\":\"files\",\"cut\":\"cut\"}','a2cff70f63f140c4','{\"origin\": \"endpoint halfway\", \"schema_version\": \"9a8db09f164a6ab0\", \"created_columns\": [\"id\", \"label\"], \"appending\": false, \"shareable\": false, \"generation\": 1, \"settled\": true, \"created_indexes\": [\"PRIMARY\"], \"staged\": false, \"checksum\": null, \"altered\": \"\"}'),('stream1-1','e5b9e4d4ecf2488f','{\"generation\":1,\"phase\":\"live\",\"load_id\":\"load\",\"storage\":\"files\",\"cut\":\"cut\",\"horizon\":\"0/2B\",\"rows_copied\":2}','e5b9e4d4ecf2488f','{\"origin\": \"endpoint items\", \"schema_version\": \"9a8db09f164a6ab0\", \"created_columns\": [\"id\", \"label\"], \"appending\": false, \"shareable\": false, \"generation\": 1, \"settled\": true, \"created_indexes\": [\"PRIMARY\"], \"staged\": false, \"checksum\": null, \"altered\": \"\"}');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `halfway` (
  `id` bigint NOT NULL,
  `label` longtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `halfway` VALUES (1,'é'),(2,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `increments` (
  `id` bigint NOT NULL,
  `label` longtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `increments` VALUES (1,'é'),(2,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `items` (
  `id` bigint NOT NULL,
  `label` longtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `items` VALUES (1,'é'),(2,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `paused` (
  `id` bigint NOT NULL,
  `label` longtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;
