package seaway;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.kafka.common.config.ConfigData;
import org.apache.kafka.common.config.provider.ConfigProvider;
import org.apache.spark.SparkFiles;

/** Opens a Kafka setting of the form ${sealed:file of the key:ciphertext}. Spark has brought that file here. */
public class Unsealer implements ConfigProvider {
    private static final int NONCE_BYTES = 12;

    public ConfigData get(String keyFile, Set ciphertexts) {
        Map opened = new HashMap();
        try {
            byte[] key = Files.readAllBytes(Paths.get(SparkFiles.getRootDirectory(), new String[] {keyFile}));
            for (Object text : ciphertexts) {
                byte[] sealed = Base64.getUrlDecoder().decode((String) text);
                Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
                GCMParameterSpec nonce = new GCMParameterSpec(128, sealed, 0, NONCE_BYTES);
                cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(key, "AES"), nonce);
                byte[] plain = cipher.doFinal(sealed, NONCE_BYTES, sealed.length - NONCE_BYTES);
                opened.put(text, new String(plain, StandardCharsets.UTF_8));
            }
        } catch (Exception error) {
            throw new IllegalStateException("Kafka's login cannot be unsealed", error);
        }
        return new ConfigData(opened);
    }

    public ConfigData get(String keyFile) { return new ConfigData(new HashMap()); }
    public void configure(Map settings) {}
    public void close() {}
}
