package seaway;

import java.sql.*;
import java.util.*;
import java.util.function.Consumer;

/**
 * Takes a loader's drivers out of DriverManager, which would keep the loader for ever, and puts them back. That obeys
 * only a caller from the same loader, so each DriverLoader has its own copy of this class.
 */
public class Registration implements Consumer {
    private final List withdrawn = new ArrayList();

    public void accept(Object registered) {
        try {
            if (Boolean.TRUE.equals(registered)) restore(); else withdraw();
        } catch (SQLException error) {
            throw new IllegalStateException(error);
        }
    }

    private void restore() throws SQLException {
        while (!withdrawn.isEmpty()) DriverManager.registerDriver((Driver) withdrawn.remove(0));
    }

    private void withdraw() throws SQLException {
        DriverManager.getDrivers();  // Asking can itself make a driver of this loader register.
        for (Object driver : Collections.list(DriverManager.getDrivers())) {
            if (driver.getClass().getClassLoader() == getClass().getClassLoader()) {
                DriverManager.deregisterDriver((Driver) driver);
                withdrawn.add(driver);
            }
        }
    }
}
