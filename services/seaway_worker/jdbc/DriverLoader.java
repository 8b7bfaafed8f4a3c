package seaway;

import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.*;
import java.util.*;
import java.util.function.Consumer;

/**
 * The class loader of one fingerprint of jars. Releasing it only lets the collector have it. While a connection or a
 * thread of the driver keeps it alive, it is used again: a second copy would not share an embedded database's locks.
 */
public class DriverLoader extends URLClassLoader {
    private static final int MAX_HELD = 64;  // Only the worker's own JVM is told what to release.
    private static final Map ALIVE = new HashMap();
    private static final Map HELD = new LinkedHashMap(16, 0.75f, true);

    private final Object state = new Object();
    private Driver driver;
    private Consumer registration;

    private DriverLoader(URL[] jars) {
        super(jars, ClassLoader.getPlatformClassLoader());
    }

    public static Driver driverFor(Map login) throws Exception {
        DriverLoader loader = hold(login);
        String surplus = surplus();
        if (surplus != null) release(surplus);
        return loader.enter((String) login.get("driver"));
    }

    public static void release(String fingerprint) {
        DriverLoader loader = drop(fingerprint);
        if (loader != null) loader.leave();
    }

    private static synchronized DriverLoader hold(Map login) throws Exception {
        Object key = login.get("fingerprint");
        WeakReference known = (WeakReference) ALIVE.get(key);
        DriverLoader loader = known == null ? null : (DriverLoader) known.get();
        if (loader == null) {
            for (Iterator each = ALIVE.values().iterator(); each.hasNext(); ) {
                if (((WeakReference) each.next()).get() == null) each.remove();
            }
            List paths = (List) login.get("jars");
            URL[] jars = new URL[paths.size() + 1];
            for (int i = 0; i < paths.size(); i++) jars[i] = new File((String) paths.get(i)).toURI().toURL();
            jars[paths.size()] = DriverLoader.class.getProtectionDomain().getCodeSource().getLocation();
            loader = new DriverLoader(jars);
            ALIVE.put(key, new WeakReference(loader));
        }
        HELD.put(key, loader);
        return loader;
    }

    private static synchronized String surplus() {
        return HELD.size() > MAX_HELD ? (String) HELD.keySet().iterator().next() : null;
    }

    private static synchronized DriverLoader drop(String fingerprint) {
        return (DriverLoader) HELD.remove(fingerprint);
    }

    private Driver enter(String name) throws Exception {
        synchronized (state) {
            if (registration == null) registration = (Consumer) loadClass("seaway.Registration").newInstance();
            registration.accept(Boolean.TRUE);
            if (driver == null) driver = (Driver) loadClass(name).newInstance();
            return driver;
        }
    }

    private void leave() {
        synchronized (state) {
            if (registration != null) registration.accept(Boolean.FALSE);
        }
    }
}
