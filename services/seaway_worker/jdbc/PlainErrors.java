package seaway;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.*;
import java.util.*;

/** Spark cannot load a vendor's exceptions, and so would report a failed read without its reason. */
public class PlainErrors implements InvocationHandler {
    private final Object inner;
    private final Map login;

    private PlainErrors(Object inner, Map login) {
        this.inner = inner;
        this.login = login;
    }

    public static Object around(Object inner, Class type, Map login) {
        return Proxy.newProxyInstance(PlainErrors.class.getClassLoader(), new Class[] {type}, new PlainErrors(inner, login));
    }

    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        try {
            if (!method.isAccessible()) method.setAccessible(true);  // Saves a check for every value.
            Object result = method.invoke(inner, arguments);
            Class type = method.getReturnType();
            boolean leadsOn = type == PreparedStatement.class || type == Statement.class || type == ResultSet.class;
            return leadsOn && result != null ? around(result, type, login) : result;
        } catch (InvocationTargetException error) {
            throw Bridge.plain(error.getCause(), login);
        }
    }
}
