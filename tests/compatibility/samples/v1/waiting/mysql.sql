/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_seaway_cursors` (
  `target` char(16) COLLATE utf8mb4_bin NOT NULL,
  `reader` char(16) COLLATE utf8mb4_bin NOT NULL,
  `place` longtext COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`target`,`reader`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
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
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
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
INSERT INTO `_seaway_positions` VALUES ('copy1-1',1,'copy',5,NULL,NULL,1798685141,0,NULL);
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
INSERT INTO `_seaway_splits` VALUES ('copy1-1','e5b9e4d4ecf2488f',0,'load','bounds 0',100,NULL),('copy1-1','e5b9e4d4ecf2488f',1,'load','bounds 1',101,4);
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
INSERT INTO `_seaway_staged` VALUES ('copy1-1','e5b9e4d4ecf2488f',1,1,0,0xFFFFFFFFD80000001000000000000A000C000600050008000A000000000104000C00000008000800000004000800000004000000030000008000000044000000040000009CFFFFFF0000010210000000280000000400000000000000100000005F7365617761795F726F775F6B696E6400000600080004000600000008000000D8FFFFFF0000010510000000180000000400000000000000050000006C6162656C000000CCFFFFFF100014000800060007000C000000100010000000000001051000000018000000040000000000000002000000696400000400040004000000FFFFFFFF2001000014000000000000000C0018000600050008000C000C000000000304001C000000B800000000000000000000000C001E001000040008000C000C000000B000000024000000180000000400000000000000000000000000060008000700060000000000000108000000000000000000000000000000000000000000000000000000250000000000000028000000000000001500000000000000400000000000000012000000000000005800000000000000250000000000000080000000000000001B00000000000000A0000000000000000000000000000000A00000000000000015000000000000000000000003000000040000000000000000000000000000000400000000000000010000000000000004000000000000000000000000000000140000000000000028B52FFD2014A100000000000001000000020000000300000004000000000000040000000000000028B52FFD200421000031323233000000010000000000000028B52FFD20010900000D000000000000140000000000000028B52FFD2014A10000000000000200000002000000050000000A0000000000000A0000000000000028B52FFD200A510000C3A974776F74687265650000000000040000000000000028B52FFD200421000003010200000000FFFFFFFF00000000);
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
INSERT INTO `_seaway_tables` VALUES ('copy1-1','e5b9e4d4ecf2488f','{\"generation\":1,\"phase\":\"copying\",\"load_id\":\"load\",\"storage\":\"files\",\"cut\":\"cut\"}','e5b9e4d4ecf2488f','{\"origin\": \"endpoint items\", \"schema_version\": \"9a8db09f164a6ab0\", \"created_columns\": [\"id\", \"label\"], \"appending\": false, \"shareable\": true, \"generation\": 1, \"settled\": true, \"created_indexes\": [\"PRIMARY\"], \"staged\": true, \"checksum\": null, \"altered\": \"\"}');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `items` (
  `id` bigint NOT NULL,
  `label` longtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;
