/** Answers as models write them, with everything that the widget can show. */
export const REPORT = String.raw`## Renewal forecast

The total is 12*250 + 3*400 = **4,200**, so the price moves from $5 to $10 a seat.[^1] With growth \( g = 0.08 \), the value after $n$ years is

\[
V_n = \sum_{k=1}^{n} \frac{P\,(1+g)^k}{(1+r)^k} + \sqrt{\sigma^2 + f'(x)}
\]

$$
\begin{aligned}
\mathbf{A}\vec{x} &= \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} \\
\boldsymbol{\beta} &= \int_0^\infty e^{-x}\,dx
\end{aligned}
$$

> [!WARNING]
> Changing the plan **cannot** be undone.

> [!TIP]
> Run ${'`forecast --dry-run`'} first.

| Customer | Plan | Renews on | Seats | Yearly value | Notes |
| --- | --- | --- | ---: | ---: | --- |
| Northwind Traders | Enterprise | 14 March 2027 | 250 | $30,000 | Asked for a quote that covers two more regions before the end of the quarter |
| Contoso | Team | 2 April 2027 | 40 | $4,800 | No open tickets |

1. Load the accounts:

   ~~~python
   def total(rows: list[Row]) -> float:
       # Seats times price
       return sum(row.seats * 12.5 for row in rows if row.plan != "trial")
   ~~~

2. Apply the change:
   - [x] Tell finance
   - [ ] Tell the [account team](https://app.example/team)

~~~diff
@@ -1 +1 @@
-price = 5
+price = 10
~~~

[^1]: List prices, before tax.
`

export const LANGUAGES = `Here is the summary in three languages.

Northwind هي أكبر عميل لدينا، ويجب تشغيل \`renew --all\` قبل نهاية الشهر.

- PostgreSQL
- قاعدة البيانات جاهزة للاستخدام الآن.

**注意：**请先保存，打开 https://app.example/r/7，然后提交。
`
